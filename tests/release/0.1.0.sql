-- Written by trueup 0.1.0.
-- An applier's token: trueup_52cab47deea1d234d8c92d4dc4708108533a2e3f45fd1a5d930a59cfbafdf8ca
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA graphile_worker;
CREATE TYPE graphile_worker.job_spec AS (
	identifier text,
	payload json,
	queue_name text,
	run_at timestamp with time zone,
	max_attempts smallint,
	job_key text,
	priority smallint,
	flags text[]
);
CREATE FUNCTION graphile_worker._private_return_jobs(worker_id text, job_ids bigint[], recovery_delay_ms bigint DEFAULT NULL::bigint, recovery_error text DEFAULT NULL::text, update_recovery_metadata boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.id = ANY(job_ids) AND jobs.locked_by = worker_id
    ORDER BY jobs.id
    FOR UPDATE;
    WITH returned AS (
        UPDATE graphile_worker._private_jobs AS jobs
        SET
            attempts = CASE WHEN EXISTS (
                SELECT 1 FROM graphile_worker._private_job_retirements AS retired
                WHERE retired.id = jobs.id
            ) THEN jobs.attempts ELSE GREATEST(0, jobs.attempts - 1) END,
            locked_by = NULL,
            locked_at = NULL,
            run_at = CASE WHEN update_recovery_metadata AND recovery_delay_ms IS NOT NULL
                THEN GREATEST(jobs.run_at, now() + recovery_delay_ms * interval '1 millisecond')
                ELSE jobs.run_at END,
            last_error = CASE WHEN update_recovery_metadata
                THEN COALESCE(recovery_error, jobs.last_error) ELSE jobs.last_error END,
            updated_at = CASE WHEN update_recovery_metadata THEN now() ELSE jobs.updated_at END
        WHERE jobs.id = ANY(job_ids) AND jobs.locked_by = worker_id
        RETURNING jobs.job_queue_id
    )
    UPDATE graphile_worker._private_job_queues AS queues
    SET locked_by = NULL, locked_at = NULL
    FROM returned
    WHERE queues.id = returned.job_queue_id AND queues.locked_by = worker_id;
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE graphile_worker._private_jobs (
    id bigint NOT NULL,
    job_queue_id integer,
    task_id integer NOT NULL,
    payload json DEFAULT '{}'::json NOT NULL,
    priority smallint DEFAULT 0 NOT NULL,
    run_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    last_error text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    key text,
    locked_at timestamp with time zone,
    locked_by text,
    revision integer DEFAULT 0 NOT NULL,
    flags jsonb,
    is_available boolean GENERATED ALWAYS AS (((locked_at IS NULL) AND (attempts < max_attempts))) STORED NOT NULL,
    CONSTRAINT jobs_key_check CHECK (((length(key) > 0) AND (length(key) <= 512))),
    CONSTRAINT jobs_max_attempts_check CHECK ((max_attempts >= 1))
);
CREATE FUNCTION graphile_worker.add_job(identifier text, payload json DEFAULT NULL::json, queue_name text DEFAULT NULL::text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, job_key text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, flags text[] DEFAULT NULL::text[], job_key_mode text DEFAULT 'replace'::text) RETURNS graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
declare
    v_job graphile_worker._private_jobs;
begin
    if (job_key is null or job_key_mode is null or job_key_mode in ('replace', 'preserve_run_at')) then
        select * into v_job
        from graphile_worker.add_jobs(
            ARRAY[(
                identifier,
                payload,
                queue_name,
                run_at,
                max_attempts::smallint,
                job_key,
                priority::smallint,
                flags
            )::graphile_worker.job_spec],
            (job_key_mode = 'preserve_run_at')
        )
        limit 1;
        if v_job.id is null then
            raise exception 'Unable to schedule job for key "%"', coalesce(job_key, '<null>') using errcode = 'GWNOR';
        end if;
        return v_job;
    elsif job_key_mode = 'unsafe_dedupe' then
        insert into graphile_worker._private_tasks as tasks (identifier)
        select add_job.identifier
        where not exists (
            select 1 from graphile_worker._private_tasks as existing
            where existing.identifier = add_job.identifier
        )
        on conflict do nothing;
        if queue_name is not null then
            insert into graphile_worker._private_job_queues as job_queues (queue_name)
            select add_job.queue_name
            where not exists (
                select 1 from graphile_worker._private_job_queues as existing
                where existing.queue_name = add_job.queue_name
            )
            on conflict do nothing;
        end if;
        insert into graphile_worker._private_jobs as jobs (
            job_queue_id,
            task_id,
            payload,
            run_at,
            max_attempts,
            key,
            priority,
            flags
        )
        select
            job_queues.id,
            tasks.id,
            coalesce(payload, '{}'::json),
            coalesce(run_at, now()),
            coalesce(max_attempts::smallint, 25::smallint),
            job_key,
            coalesce(priority::smallint, 0::smallint),
            (
                select jsonb_object_agg(flag, true)
                from unnest(flags) as item(flag)
            )
        from graphile_worker._private_tasks as tasks
        left join graphile_worker._private_job_queues as job_queues
        on job_queues.queue_name = add_job.queue_name
        where tasks.identifier = add_job.identifier
        on conflict (key)
        do update set
            revision = jobs.revision + 1,
            updated_at = now()
        returning *
        into v_job;
        if v_job.revision = 0 then
            perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":1}');
        end if;
        return v_job;
    else
        raise exception 'Invalid job_key_mode value, expected ''replace'', ''preserve_run_at'' or ''unsafe_dedupe''.' using errcode = 'GWBKM';
    end if;
end;
$$;
CREATE FUNCTION graphile_worker.add_jobs(specs graphile_worker.job_spec[], job_key_preserve_run_at boolean DEFAULT false) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
declare
    locked_key text;
begin
    for locked_key in
        select distinct spec.job_key
        from unnest(specs) spec
        where spec.job_key is not null
        order by spec.job_key
    loop
        perform pg_advisory_xact_lock(hashtext(locked_key));
    end loop;
    perform 1
    from graphile_worker._private_jobs as jobs
    where jobs.key = any(
        array(
            select distinct spec.job_key
            from unnest(specs) spec
            where spec.job_key is not null
        )
    )
    for update;
    insert into graphile_worker._private_tasks as tasks (identifier)
    select distinct spec.identifier
    from unnest(specs) spec
    where not exists (
        select 1 from graphile_worker._private_tasks as existing
        where existing.identifier = spec.identifier
    )
    on conflict do nothing;
    insert into graphile_worker._private_job_queues as job_queues (queue_name)
    select distinct spec.queue_name
    from unnest(specs) spec
    where spec.queue_name is not null
    and not exists (
        select 1 from graphile_worker._private_job_queues as existing
        where existing.queue_name = spec.queue_name
    )
    on conflict do nothing;
    with retired as (
        update graphile_worker._private_jobs as jobs
        set
            key = null,
            attempts = jobs.max_attempts,
            updated_at = now()
        from unnest(specs) spec
        where spec.job_key is not null
        and jobs.key = spec.job_key
        and is_available is not true
        returning jobs.id
    )
    insert into graphile_worker._private_job_retirements(id)
    select id from retired
    on conflict do nothing;
    perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":' || array_length(specs, 1)::text || '}');
    return query insert into graphile_worker._private_jobs as jobs (
        job_queue_id,
        task_id,
        payload,
        run_at,
        max_attempts,
        key,
        priority,
        flags
    )
        select
            job_queues.id,
            tasks.id,
            coalesce(spec.payload, '{}'::json),
            coalesce(spec.run_at, now()),
            coalesce(spec.max_attempts, 25),
            spec.job_key,
            coalesce(spec.priority, 0),
            (
                select jsonb_object_agg(flag, true)
                from unnest(spec.flags) as item(flag)
            )
        from unnest(specs) spec
        inner join graphile_worker._private_tasks as tasks
        on tasks.identifier = spec.identifier
        left join graphile_worker._private_job_queues as job_queues
        on job_queues.queue_name = spec.queue_name
    on conflict (key) do update set
        job_queue_id = excluded.job_queue_id,
        task_id = excluded.task_id,
        payload =
            case
            when json_typeof(jobs.payload) = 'array' and json_typeof(excluded.payload) = 'array' then
                (jobs.payload::jsonb || excluded.payload::jsonb)::json
            else
                excluded.payload
            end,
        max_attempts = excluded.max_attempts,
        run_at = (case
            when job_key_preserve_run_at is true and jobs.attempts = 0 then jobs.run_at
            else excluded.run_at
        end),
        priority = excluded.priority,
        revision = jobs.revision + 1,
        flags = excluded.flags,
        attempts = 0,
        last_error = null,
        updated_at = now()
    where jobs.locked_at is null
    returning *;
end;
$$;
CREATE FUNCTION graphile_worker.complete_jobs(job_ids bigint[]) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE sql
    AS $$
    delete from graphile_worker._private_jobs as jobs
        where id = any(job_ids)
        and (
            locked_at is null
        or
            locked_at < now() - interval '4 hours'
        )
        returning *;
$$;
CREATE FUNCTION graphile_worker.delete_stale_workers(worker_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM graphile_worker._private_workers AS workers
    WHERE workers.id = ANY(worker_ids);
$$;
CREATE FUNCTION graphile_worker.force_unlock_workers(worker_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
        update graphile_worker._private_jobs as jobs
        set locked_at = null, locked_by = null
        where locked_by = any(worker_ids);
        update graphile_worker._private_job_queues as job_queues
        set locked_at = null, locked_by = null
        where locked_by = any(worker_ids);
$$;
CREATE FUNCTION graphile_worker.list_orphan_locked_workers(stale_threshold interval) RETURNS TABLE(worker_id text)
    LANGUAGE sql
    AS $$
    SELECT DISTINCT locks.locked_by AS worker_id
    FROM (
        SELECT jobs.locked_by, jobs.locked_at
        FROM graphile_worker._private_jobs AS jobs
        WHERE jobs.locked_by IS NOT NULL
        UNION ALL
        SELECT job_queues.locked_by, job_queues.locked_at
        FROM graphile_worker._private_job_queues AS job_queues
        WHERE job_queues.locked_by IS NOT NULL
    ) AS locks
    WHERE locks.locked_at < now() - stale_threshold
    AND NOT EXISTS (
        SELECT 1
        FROM graphile_worker._private_workers AS workers
        WHERE workers.id = locks.locked_by
    );
$$;
CREATE FUNCTION graphile_worker.list_stale_workers(stale_threshold interval) RETURNS TABLE(worker_id text)
    LANGUAGE sql
    AS $$
    SELECT workers.id AS worker_id
    FROM graphile_worker._private_workers AS workers
    WHERE workers.last_heartbeat_at < now() - stale_threshold;
$$;
CREATE FUNCTION graphile_worker.permanently_fail_jobs(job_ids bigint[], error_message text DEFAULT NULL::text) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE sql
    AS $$
    WITH retired AS (
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        last_error = COALESCE(error_message, 'Manually marked as failed'),
        attempts = max_attempts,
        updated_at = now()
    WHERE id = ANY(job_ids)
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING *
    ), marked AS (
        INSERT INTO graphile_worker._private_job_retirements(id)
        SELECT id FROM retired
        ON CONFLICT DO NOTHING
    )
    SELECT * FROM retired;
$$;
CREATE FUNCTION graphile_worker.recover_dead_worker_jobs(worker_ids text[], recovery_delay interval DEFAULT '00:00:00'::interval) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    recovered_count integer := 0;
BEGIN
    -- Take row locks before the statement that reads retirement markers.
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.locked_by = ANY(worker_ids)
    ORDER BY jobs.id
    FOR UPDATE;
    WITH j AS (
        UPDATE graphile_worker._private_jobs AS jobs
        SET
            attempts = CASE WHEN EXISTS (
                SELECT 1 FROM graphile_worker._private_job_retirements AS retired
                WHERE retired.id = jobs.id
            ) THEN jobs.attempts
                ELSE GREATEST(0, jobs.attempts - 1) END,
            locked_by = NULL,
            locked_at = NULL,
            run_at = GREATEST(jobs.run_at, now() + recovery_delay),
            last_error = 'Job recovered after worker interruption',
            updated_at = now()
        WHERE jobs.locked_by = ANY(worker_ids)
        RETURNING jobs.job_queue_id
    )
    SELECT COUNT(*) INTO recovered_count FROM j;
    UPDATE graphile_worker._private_job_queues AS job_queues
    SET locked_by = NULL, locked_at = NULL
    WHERE job_queues.locked_by = ANY(worker_ids);
    RETURN recovered_count;
END;
$$;
CREATE FUNCTION graphile_worker.remove_job(job_key text) RETURNS graphile_worker._private_jobs
    LANGUAGE plpgsql STRICT
    AS $$
declare
    v_job graphile_worker._private_jobs;
begin
    -- Delete job if not locked
    DELETE FROM graphile_worker._private_jobs AS jobs
    WHERE key = job_key
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING * INTO v_job;
    IF NOT (v_job IS NULL) THEN
        RETURN v_job;
    END IF;
    -- Otherwise prevent job from retrying, and clear the key
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        key = NULL,
        attempts = jobs.max_attempts,
        updated_at = now()
    WHERE key = job_key
    RETURNING * INTO v_job;
    IF v_job.id IS NOT NULL THEN
        INSERT INTO graphile_worker._private_job_retirements(id)
        VALUES (v_job.id) ON CONFLICT DO NOTHING;
    END IF;
    RETURN v_job;
end;
$$;
CREATE FUNCTION graphile_worker.reschedule_jobs(job_ids bigint[], run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, priority integer DEFAULT NULL::integer, attempts integer DEFAULT NULL::integer, max_attempts integer DEFAULT NULL::integer) RETURNS SETOF graphile_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- Explicit revival must see and clear a concurrently committed retirement.
    PERFORM 1 FROM graphile_worker._private_jobs AS jobs
    WHERE jobs.id = ANY(job_ids)
    AND (jobs.locked_at IS NULL OR jobs.locked_at < now() - interval '4 hours')
    ORDER BY jobs.id
    FOR UPDATE;
    RETURN QUERY WITH updated AS (
    UPDATE graphile_worker._private_jobs AS jobs
    SET
        run_at = COALESCE(reschedule_jobs.run_at, jobs.run_at),
        priority = COALESCE(reschedule_jobs.priority::smallint, jobs.priority),
        attempts = COALESCE(reschedule_jobs.attempts::smallint, jobs.attempts),
        max_attempts = COALESCE(reschedule_jobs.max_attempts::smallint, jobs.max_attempts),
        updated_at = now()
    WHERE id = ANY(job_ids)
    AND (
        locked_at IS NULL
    OR
        locked_at < NOW() - interval '4 hours'
    )
    RETURNING *
    ), cleared AS (
        DELETE FROM graphile_worker._private_job_retirements AS retired
        USING updated
        WHERE retired.id = updated.id
    )
    SELECT * FROM updated;
END;
$$;
CREATE FUNCTION graphile_worker.worker_deregister(worker_id text) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM graphile_worker._private_workers
    WHERE id = worker_deregister.worker_id;
$$;
CREATE FUNCTION graphile_worker.worker_heartbeat(worker_id text, metadata json DEFAULT NULL::json) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO graphile_worker._private_workers AS workers (id, last_heartbeat_at, metadata)
    VALUES (worker_heartbeat.worker_id, now(), metadata::jsonb)
    ON CONFLICT (id) DO UPDATE
    SET
        last_heartbeat_at = now(),
        metadata = COALESCE(EXCLUDED.metadata, workers.metadata);
$$;
CREATE FUNCTION public.refuse_to_rewrite() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
CREATE TABLE graphile_worker._private_job_queues (
    id integer NOT NULL,
    queue_name text NOT NULL,
    locked_at timestamp with time zone,
    locked_by text,
    is_available boolean GENERATED ALWAYS AS ((locked_at IS NULL)) STORED NOT NULL,
    CONSTRAINT job_queues_queue_name_check CHECK ((length(queue_name) <= 128))
);
CREATE TABLE graphile_worker._private_job_retirements (
    id bigint NOT NULL
);
CREATE TABLE graphile_worker._private_known_crontabs (
    identifier text NOT NULL,
    known_since timestamp with time zone NOT NULL,
    last_execution timestamp with time zone
);
CREATE TABLE graphile_worker._private_tasks (
    id integer NOT NULL,
    identifier text NOT NULL,
    CONSTRAINT tasks_identifier_check CHECK ((length(identifier) <= 128))
);
CREATE TABLE graphile_worker._private_workers (
    id text NOT NULL,
    last_heartbeat_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb
);
ALTER TABLE graphile_worker._private_job_queues ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.job_queues_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW graphile_worker.jobs AS
 SELECT jobs.id,
    job_queues.queue_name,
    tasks.identifier AS task_identifier,
    jobs.priority,
    jobs.run_at,
    jobs.attempts,
    jobs.max_attempts,
    jobs.last_error,
    jobs.created_at,
    jobs.updated_at,
    jobs.key,
    jobs.locked_at,
    jobs.locked_by,
    jobs.revision,
    jobs.flags
   FROM ((graphile_worker._private_jobs jobs
     JOIN graphile_worker._private_tasks tasks ON ((tasks.id = jobs.task_id)))
     LEFT JOIN graphile_worker._private_job_queues job_queues ON ((job_queues.id = jobs.job_queue_id)));
ALTER TABLE graphile_worker._private_jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.jobs_id_seq1
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE graphile_worker.migrations (
    id integer NOT NULL,
    ts timestamp with time zone DEFAULT now() NOT NULL,
    breaking boolean DEFAULT false NOT NULL
);
ALTER TABLE graphile_worker._private_tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graphile_worker.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.applies (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    plan_id uuid NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    starts integer DEFAULT 0 NOT NULL,
    began boolean DEFAULT false NOT NULL,
    last_event bigint DEFAULT 0 NOT NULL,
    serial bigint,
    diagnostics bytea,
    requested_by text NOT NULL,
    cancelled_by text,
    idempotency_key text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT applies_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text])))
);
CREATE TABLE public.apply_events (
    apply_id uuid NOT NULL,
    sequence bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    step bigint,
    status text NOT NULL,
    diagnostics bytea
);
CREATE TABLE public.approvals (
    plan_id uuid NOT NULL,
    voice uuid NOT NULL,
    approved_by text NOT NULL,
    approved_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.audit_log (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    token_id uuid,
    request_id uuid,
    action text NOT NULL,
    workspace text,
    detail text NOT NULL
);
CREATE TABLE public.bindings (
    workspace_id uuid NOT NULL,
    forge text NOT NULL,
    server text NOT NULL,
    repository text NOT NULL,
    branch text NOT NULL,
    folder text NOT NULL,
    include text[] NOT NULL,
    auto_apply boolean NOT NULL,
    token bytea NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.blobs (
    workspace_id uuid NOT NULL,
    hash bytea NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE ONLY public.blobs ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE TABLE public.connections (
    workspace_id uuid NOT NULL,
    provider text NOT NULL,
    read_only boolean NOT NULL,
    credentials bytea NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.deliveries (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    digest bytea,
    pull_request bigint,
    commit text,
    failures integer DEFAULT 0 NOT NULL,
    sender text NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    detail text,
    plan_id uuid,
    received_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT deliveries_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'planned'::text, 'skipped'::text, 'failed'::text])))
);
CREATE TABLE public.drift_checks (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    cause text NOT NULL,
    starts integer DEFAULT 0 NOT NULL,
    serial bigint,
    report bytea,
    digest bytea,
    repeats boolean DEFAULT false NOT NULL,
    requested_by text NOT NULL,
    idempotency_key text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT drift_checks_cause_check CHECK ((cause = ANY (ARRAY['request'::text, 'schedule'::text, 'apply'::text]))),
    CONSTRAINT drift_checks_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'clean'::text, 'drifted'::text, 'failed'::text])))
);
ALTER TABLE ONLY public.drift_checks ALTER COLUMN report SET STORAGE EXTERNAL;
CREATE TABLE public.drift_schedules (
    workspace_id uuid NOT NULL,
    due_at timestamp with time zone
);
CREATE TABLE public.endpoints (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    format text NOT NULL,
    events text[] NOT NULL,
    target bytea NOT NULL,
    disabled boolean DEFAULT false NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    last_error text,
    retry_at timestamp with time zone,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT endpoints_format_check CHECK ((format = ANY (ARRAY['webhook'::text, 'slack'::text])))
);
CREATE TABLE public.findings (
    workspace_id uuid NOT NULL,
    id uuid NOT NULL,
    subject uuid NOT NULL,
    is_drift boolean NOT NULL,
    first_seen timestamp with time zone NOT NULL,
    reverted boolean DEFAULT false NOT NULL,
    acknowledged_by text,
    acknowledged_at timestamp with time zone
);
CREATE TABLE public.heads (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    pull_request bigint,
    version bigint DEFAULT 0 NOT NULL,
    commit text,
    plan_id uuid,
    problem text,
    comment_id bigint,
    reported bytea,
    failures integer DEFAULT 0 NOT NULL,
    last_error text
);
CREATE TABLE public.intents (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    apply_id uuid NOT NULL,
    payload bytea NOT NULL
);
ALTER TABLE ONLY public.intents ALTER COLUMN payload SET STORAGE EXTERNAL;
CREATE TABLE public.keys (
    id integer NOT NULL,
    purpose text NOT NULL,
    wrapped bytea NOT NULL,
    CONSTRAINT keys_purpose_check CHECK ((purpose = ANY (ARRAY['hash'::text, 'seal'::text])))
);
CREATE TABLE public.outbox (
    id uuid NOT NULL,
    endpoint_id uuid NOT NULL,
    occasion text NOT NULL,
    message bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.plans (
    id uuid NOT NULL,
    workspace_id uuid NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    starts integer DEFAULT 0 NOT NULL,
    documents bytea NOT NULL,
    options bytea NOT NULL,
    outcome bytea,
    outline bytea,
    has_changes boolean DEFAULT false NOT NULL,
    base_serial bigint,
    commit text,
    origin text,
    pull_request bigint,
    author text,
    head_id uuid,
    reverts boolean DEFAULT false NOT NULL,
    policy_revision bigint DEFAULT 0 NOT NULL,
    rulings bytea,
    denied boolean DEFAULT false NOT NULL,
    requester_token uuid,
    requested_by text NOT NULL,
    idempotency_key text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT plans_status_check CHECK ((status = ANY (ARRAY['queued'::text, 'running'::text, 'ready'::text, 'failed'::text])))
);
ALTER TABLE ONLY public.plans ALTER COLUMN outcome SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.plans ALTER COLUMN outline SET STORAGE EXTERNAL;
CREATE TABLE public.policies (
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    source bytea NOT NULL,
    rules text[] NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.sessions (
    hash bytea NOT NULL,
    token_id uuid,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.snapshots (
    workspace_id uuid NOT NULL,
    serial bigint NOT NULL,
    cause text NOT NULL,
    apply_id uuid,
    commit text,
    documents bytea,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT snapshots_cause_check CHECK ((cause = ANY (ARRAY['apply'::text, 'import'::text, 'move'::text, 'remove'::text])))
);
CREATE TABLE public.spent_id_tokens (
    trust text NOT NULL,
    hash bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.state_entries (
    workspace_id uuid NOT NULL,
    valid_from bigint NOT NULL,
    valid_to bigint DEFAULT '9223372036854775807'::bigint NOT NULL,
    protected boolean NOT NULL,
    key bytea NOT NULL,
    claims bigint[] NOT NULL,
    payload bytea NOT NULL
);
ALTER TABLE ONLY public.state_entries ALTER COLUMN payload SET STORAGE EXTERNAL;
CREATE TABLE public.tokens (
    id uuid NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    workspaces text[],
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone,
    last_used_at timestamp with time zone,
    issued_by uuid,
    trust text,
    CONSTRAINT tokens_role_check CHECK ((role = ANY (ARRAY['viewer'::text, 'planner'::text, 'applier'::text, 'admin'::text])))
);
CREATE TABLE public.trusts (
    name text NOT NULL,
    issuer text NOT NULL,
    audience text NOT NULL,
    claims jsonb NOT NULL,
    role text NOT NULL,
    workspaces text[],
    seconds integer NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT trusts_role_check CHECK ((role = ANY (ARRAY['viewer'::text, 'planner'::text, 'applier'::text])))
);
CREATE TABLE public.uploads (
    workspace_id uuid NOT NULL,
    hash bytea NOT NULL,
    blobs bytea[] NOT NULL,
    uploaded_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.variables (
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    value bytea NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.workspaces (
    id uuid NOT NULL,
    name text NOT NULL,
    lineage text NOT NULL,
    serial bigint DEFAULT 0 NOT NULL,
    host_credentials boolean DEFAULT false NOT NULL,
    share_outputs_with text[] DEFAULT '{}'::text[] NOT NULL,
    allowed_plugins text[] DEFAULT '{*}'::text[] NOT NULL,
    plugin_types text[] DEFAULT '{}'::text[] NOT NULL,
    required_approvals smallint DEFAULT 0 NOT NULL,
    policy_revision bigint DEFAULT 0 NOT NULL,
    webhook_secret bytea,
    has_webhook_secret boolean GENERATED ALWAYS AS ((webhook_secret IS NOT NULL)) STORED NOT NULL,
    drift_interval integer DEFAULT 3600 NOT NULL,
    auto_revert boolean DEFAULT false NOT NULL,
    ignore_unmanaged text[] DEFAULT '{}'::text[] NOT NULL,
    applied boolean DEFAULT false NOT NULL,
    documents bytea,
    origin text,
    lease_token bigint DEFAULT 0 NOT NULL,
    lease_expires_at timestamp with time zone,
    last_drift_check uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO graphile_worker._private_job_queues OVERRIDING SYSTEM VALUE VALUES (1, '01a2d7e2-58b4-75e6-86a9-b3c3bce9b046', NULL, NULL, DEFAULT);
INSERT INTO graphile_worker._private_jobs OVERRIDING SYSTEM VALUE VALUES (10, 1, 2, '{"notify": "01a2d7e2-58b4-75e6-86a9-b3c3bce9b046"}', 0, '2027-01-02 19:31:06.022745+00', 0, 12, NULL, '2027-01-02 19:31:05.151745+00', '2027-01-02 19:31:05.151745+00', NULL, NULL, NULL, 0, NULL, DEFAULT);
INSERT INTO graphile_worker._private_jobs OVERRIDING SYSTEM VALUE VALUES (23, NULL, 3, '{"apply": "01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87"}', 0, '2027-01-02 19:31:05.689511+00', 1, 12, NULL, '2027-01-02 19:31:05.689511+00', '2027-01-02 19:31:05.689511+00', NULL, '2027-01-02 19:31:05.694553+00', 'graphile_worker_83656e83fe58f1bc62', 0, NULL, DEFAULT);
INSERT INTO graphile_worker._private_tasks OVERRIDING SYSTEM VALUE VALUES (1, 'forge');
INSERT INTO graphile_worker._private_tasks OVERRIDING SYSTEM VALUE VALUES (2, 'errand');
INSERT INTO graphile_worker._private_tasks OVERRIDING SYSTEM VALUE VALUES (3, 'apply');
INSERT INTO graphile_worker._private_tasks OVERRIDING SYSTEM VALUE VALUES (4, 'plan');
INSERT INTO graphile_worker._private_tasks OVERRIDING SYSTEM VALUE VALUES (5, 'drift_check');
INSERT INTO graphile_worker._private_workers VALUES ('graphile_worker_dd8ebae29c4357de5b', '2027-01-02 19:31:04.345869+00', '2027-01-02 19:31:04.343607+00', '{"pid": 27379}');
INSERT INTO graphile_worker._private_workers VALUES ('graphile_worker_3dd72f4eff42f78f22', '2027-01-02 19:31:04.346804+00', '2027-01-02 19:31:04.341227+00', '{"pid": 27379}');
INSERT INTO graphile_worker._private_workers VALUES ('graphile_worker_7dd05a65674bffe221', '2027-01-02 19:31:04.358514+00', '2027-01-02 19:31:04.351058+00', '{"pid": 27379}');
INSERT INTO graphile_worker._private_workers VALUES ('graphile_worker_83656e83fe58f1bc62', '2027-01-02 19:31:04.36468+00', '2027-01-02 19:31:04.362164+00', '{"pid": 27379}');
INSERT INTO graphile_worker._private_workers VALUES ('graphile_worker_7c3c68943814558198', '2027-01-02 19:31:04.367168+00', '2027-01-02 19:31:04.364413+00', '{"pid": 27379}');
INSERT INTO graphile_worker.migrations VALUES (1, '2027-01-02 19:31:04.201316+00', true);
INSERT INTO graphile_worker.migrations VALUES (2, '2027-01-02 19:31:04.210051+00', false);
INSERT INTO graphile_worker.migrations VALUES (3, '2027-01-02 19:31:04.21501+00', true);
INSERT INTO graphile_worker.migrations VALUES (4, '2027-01-02 19:31:04.218797+00', false);
INSERT INTO graphile_worker.migrations VALUES (5, '2027-01-02 19:31:04.220779+00', false);
INSERT INTO graphile_worker.migrations VALUES (6, '2027-01-02 19:31:04.223367+00', false);
INSERT INTO graphile_worker.migrations VALUES (7, '2027-01-02 19:31:04.224778+00', false);
INSERT INTO graphile_worker.migrations VALUES (8, '2027-01-02 19:31:04.226071+00', false);
INSERT INTO graphile_worker.migrations VALUES (9, '2027-01-02 19:31:04.22738+00', false);
INSERT INTO graphile_worker.migrations VALUES (10, '2027-01-02 19:31:04.228381+00', false);
INSERT INTO graphile_worker.migrations VALUES (11, '2027-01-02 19:31:04.228907+00', true);
INSERT INTO graphile_worker.migrations VALUES (12, '2027-01-02 19:31:04.245322+00', false);
INSERT INTO graphile_worker.migrations VALUES (13, '2027-01-02 19:31:04.246502+00', true);
INSERT INTO graphile_worker.migrations VALUES (14, '2027-01-02 19:31:04.248176+00', true);
INSERT INTO graphile_worker.migrations VALUES (15, '2027-01-02 19:31:04.249637+00', false);
INSERT INTO graphile_worker.migrations VALUES (16, '2027-01-02 19:31:04.250717+00', true);
INSERT INTO graphile_worker.migrations VALUES (17, '2027-01-02 19:31:04.255309+00', false);
INSERT INTO graphile_worker.migrations VALUES (18, '2027-01-02 19:31:04.256745+00', false);
INSERT INTO graphile_worker.migrations VALUES (19, '2027-01-02 19:31:04.258584+00', false);
INSERT INTO graphile_worker.migrations VALUES (20, '2027-01-02 19:31:04.259791+00', false);
INSERT INTO graphile_worker.migrations VALUES (21, '2027-01-02 19:31:04.263347+00', false);
INSERT INTO graphile_worker.migrations VALUES (22, '2027-01-02 19:31:04.266198+00', false);
INSERT INTO public._sqlx_migrations VALUES (1, 'core', '2027-01-02 19:31:04.155667+00', true, '\x2b94f32bdad6e00644a8a8c5780e9ff9633821c4454b9d5d756ff3a8338e4e5bdd16bb908332cce390c9412196469585', 15820210);
INSERT INTO public._sqlx_migrations VALUES (2, 'ci', '2027-01-02 19:31:04.172062+00', true, '\x56453a73bfc0e44fb829ea1889f46f8c5ec35f95561e4dc93cd57394e26763d9c5fbe2b53bc5537162a52f7f2d4209dd', 5992554);
INSERT INTO public._sqlx_migrations VALUES (3, 'drift', '2027-01-02 19:31:04.17826+00', true, '\x95807c489b6cc3711bb96e1e456c0bb15736e1cee24e4bd17aeada35b46fac1406842deaa441f8b85e5195c91b7b4b86', 5041387);
INSERT INTO public.applies VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', '01a2d7e2-561c-70c7-88df-68ced1e389ae', '01a2d7e2-5677-70d6-97e8-193fdff90481', 'succeeded', 1, true, 16, 8, '\x010000000207476b89608e1404e701707c484508d63ca93f8084da84c72a2e151e70', 'admin', NULL, NULL, '2027-01-02 19:31:04.564999+00', '2027-01-02 19:31:04.577407+00', '2027-01-02 19:31:04.804669+00');
INSERT INTO public.applies VALUES ('01a2d7e2-5843-719b-9a76-b18962f35aa7', '01a2d7e2-561c-70c7-88df-68ced1e389ae', '01a2d7e2-57f6-72ea-8d59-0a6b092899b2', 'succeeded', 1, true, 4, 10, '\x01000000026052c7d04a012c7632c1c31829dd487470e8cbd910a32f11257347a361', 'admin', NULL, NULL, '2027-01-02 19:31:04.899039+00', '2027-01-02 19:31:04.90504+00', '2027-01-02 19:31:04.954318+00');
INSERT INTO public.applies VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', '01a2d7e2-5964-7720-b672-2a086b0c438c', '01a2d7e2-596f-7475-a83a-8d0daa7ddd40', 'succeeded', 1, true, 6, 3, '\x01000000021d944481e25b84ccc74f1dc1a10a86ad93a4e24ea71e3a034280573c63', 'admin', NULL, NULL, '2027-01-02 19:31:05.245192+00', '2027-01-02 19:31:05.251296+00', '2027-01-02 19:31:05.314175+00');
INSERT INTO public.applies VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', '01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '01a2d7e2-5a34-719f-8ebf-ec76b6c14b6e', 'failed', 1, true, 6, 2, '\x0100000002dd5a2e3ab91bc2fee0c4699694216be9576d599283a247417bdb03f2215be96f52ce581cd779c181007e0f26e8f82abef525edc3a6613f2c8422c7337836caa3fcc153c5166ea6c663aa9197da15d675412d327ed6739748e8bd0c1ed60816f38384c3fcdbd0c55db2fe188a150a9d00ea69591564add9a81c2775cb5b06ce40e4d0faa960d1d169ce6face6920aa135b718c8613ef13a379310f30c944fa7ecbb05c42a4748f95ccd49c688f9e5cd0d901a07f53d53d139fc309ab23d3cc8baa826797cc6522217f960b3fc8f40dfd3327600f8d305a678598114', 'admin', NULL, NULL, '2027-01-02 19:31:05.43721+00', '2027-01-02 19:31:05.443416+00', '2027-01-02 19:31:05.494215+00');
INSERT INTO public.applies VALUES ('01a2d7e2-5ad2-70c1-acfe-bbb3c2ddd5be', '01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '01a2d7e2-5aa3-7466-8f7f-16117e58f139', 'failed', 1, false, 2, 2, '\x0100000002e810b0e3f134db39f055ffeb1486aa0e0bff1cd85b0bcc8a23f013d67ed168827712f0105328e04d1c496865f673ae479995e785b6e82e24dc2f3a0783a5c12e1b48d3f71c13b2f17d65255f12423f8e6a2d1d704cd11962a53cae5157a9aac6e3a43df2aa30deae1bd61a87e25bf8f76535fd1e7097f89b354576595d39651b6f91748aca1ad4ecaa63491ca708c5b4f148bc08063f60de591db87508198d2dc0cc50e4580b0bc49df5f51c0a3e642c3cb340778fc47ce7859a859f723305ed9fef6b51fba975f9026277afc0ea4a3d6d0b32944d26ebf79e54d1f0e925a405f1e81bf58d56405d2d53d085ecd20287ebf2a51bad56f275064420f24a818530b2ecfc7594327c4961', 'admin', NULL, NULL, '2027-01-02 19:31:05.553538+00', '2027-01-02 19:31:05.558962+00', '2027-01-02 19:31:05.587918+00');
INSERT INTO public.applies VALUES ('01a2d7e2-5b5a-7185-8530-13f5ccd0b979', '01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', '01a2d7e2-5b34-744d-9e27-ec76779f17cf', 'running', 1, true, 4, NULL, NULL, 'admin', NULL, NULL, '2027-01-02 19:31:05.689511+00', '2027-01-02 19:31:05.695108+00', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 1, '2027-01-02 19:31:04.577407+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 2, '2027-01-02 19:31:04.645531+00', 0, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 3, '2027-01-02 19:31:04.645531+00', 2, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 4, '2027-01-02 19:31:04.645531+00', 5, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 5, '2027-01-02 19:31:04.707542+00', 2, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 6, '2027-01-02 19:31:04.714864+00', 5, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 7, '2027-01-02 19:31:04.714864+00', 0, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 8, '2027-01-02 19:31:04.720201+00', 6, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 9, '2027-01-02 19:31:04.720201+00', 1, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 10, '2027-01-02 19:31:04.720201+00', 3, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 11, '2027-01-02 19:31:04.725351+00', 6, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 12, '2027-01-02 19:31:04.741708+00', 3, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 13, '2027-01-02 19:31:04.781484+00', 1, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 14, '2027-01-02 19:31:04.78477+00', 4, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 15, '2027-01-02 19:31:04.798383+00', 4, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-56f7-73e3-ae96-285e2c454dc5', 16, '2027-01-02 19:31:04.804669+00', NULL, 'succeeded', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5843-719b-9a76-b18962f35aa7', 1, '2027-01-02 19:31:04.90504+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5843-719b-9a76-b18962f35aa7', 2, '2027-01-02 19:31:04.940796+00', 0, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5843-719b-9a76-b18962f35aa7', 3, '2027-01-02 19:31:04.951971+00', 0, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5843-719b-9a76-b18962f35aa7', 4, '2027-01-02 19:31:04.954318+00', NULL, 'succeeded', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 1, '2027-01-02 19:31:05.251296+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 2, '2027-01-02 19:31:05.283275+00', 0, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 3, '2027-01-02 19:31:05.295641+00', 0, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 4, '2027-01-02 19:31:05.299087+00', 1, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 5, '2027-01-02 19:31:05.310986+00', 1, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-599e-76a3-b004-232f73fcae25', 6, '2027-01-02 19:31:05.314175+00', NULL, 'succeeded', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 1, '2027-01-02 19:31:05.443416+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 2, '2027-01-02 19:31:05.476936+00', 0, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 3, '2027-01-02 19:31:05.476936+00', 1, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 4, '2027-01-02 19:31:05.490643+00', 0, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 5, '2027-01-02 19:31:05.490643+00', 1, 'failed', '\x0100000002062e9333cfc94b918cfdbea7861dbe51df4f353daf8d136b9683a17c79264958b153cce112a62311314f68b6f05d6a5ce7301f602881ebe8de58638a586702fcdff41f4f8f7bddb2f45f7794c7bf2e1d99a1f2d85811d3fbdb153c0fcca53cb210a1c99f41714662cd2b9f37762b7faa923d11f8a7f8bda911858797d9da9cb1567008c2b91a8a5b1d724d6bf25e6d71322acbb3bc350e6d761366f4cd776fe552b2516c2a2deabf33c7c61e228fcc383eab043ac185959e1f48551d8dfb1e380e5c6cbed482aeb6a749b773877a70d7649c165c0cfd9caa62cad9');
INSERT INTO public.apply_events VALUES ('01a2d7e2-5a5e-71ff-a413-e5dafda8c354', 6, '2027-01-02 19:31:05.494215+00', NULL, 'failed', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5ad2-70c1-acfe-bbb3c2ddd5be', 1, '2027-01-02 19:31:05.558962+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5ad2-70c1-acfe-bbb3c2ddd5be', 2, '2027-01-02 19:31:05.587918+00', NULL, 'failed', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5b5a-7185-8530-13f5ccd0b979', 1, '2027-01-02 19:31:05.695108+00', NULL, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5b5a-7185-8530-13f5ccd0b979', 2, '2027-01-02 19:31:05.730018+00', 0, 'running', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5b5a-7185-8530-13f5ccd0b979', 3, '2027-01-02 19:31:05.744188+00', 0, 'done', NULL);
INSERT INTO public.apply_events VALUES ('01a2d7e2-5b5a-7185-8530-13f5ccd0b979', 4, '2027-01-02 19:31:05.746177+00', 1, 'running', NULL);
INSERT INTO public.audit_log VALUES ('01a2d7e2-55fe-746d-bc9f-a3fc143ba875', '2027-01-02 19:31:04.317031+00', 'admin', NULL, '01a2d7e2-55f4-7099-ba0f-44ef4d37b321', 'token_create', NULL, 'token 01a2d7e2-55fe-746d-bc9f-a3fb21e81ed1 (planner): planner of shop');
INSERT INTO public.audit_log VALUES ('01a2d7e2-560f-729b-9b03-480615cfb0aa', '2027-01-02 19:31:04.335888+00', 'admin', NULL, '01a2d7e2-560f-729b-9b03-4804ad4cc553', 'token_create', NULL, 'token 01a2d7e2-560f-729b-9b03-48053674ecf1 (reviewer): applier of shop');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5619-74ab-a5fc-f682fc742792', '2027-01-02 19:31:04.34523+00', 'admin', NULL, '01a2d7e2-5617-76c0-9e27-5c0d2aeb80b9', 'workspace_put', 'shop', 'drift_interval = 0s');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5656-7192-8c1e-e60089ecc002', '2027-01-02 19:31:04.406437+00', 'admin', NULL, '01a2d7e2-562b-728b-a766-12a1ec9d99d1', 'connection_put', 'shop', 'connection "postgresql"');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5667-7695-8e6a-1ff8a2a29f07', '2027-01-02 19:31:04.423171+00', 'admin', NULL, '01a2d7e2-565a-739f-afb1-de97896131c8', 'connection_put', 'shop', 'read-only connection "postgresql"');
INSERT INTO public.audit_log VALUES ('01a2d7e2-566b-7672-9818-95faf1dc28fe', '2027-01-02 19:31:04.427381+00', 'admin', NULL, '01a2d7e2-5669-703a-b4ea-98668afd1b0b', 'variable_put', 'shop', 'var.password');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5670-7289-9670-cea240287b80', '2027-01-02 19:31:04.432002+00', 'admin', NULL, '01a2d7e2-566d-709a-8c34-74075d3cd13c', 'variable_put', 'shop', 'var.sizes');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5678-7785-a4ca-42f6e79812a6', '2027-01-02 19:31:04.439616+00', 'admin', NULL, '01a2d7e2-5671-71a6-85a2-673c376f9468', 'plan_create', 'shop', 'plan 01a2d7e2-5677-70d6-97e8-193fdff90481');
INSERT INTO public.audit_log VALUES ('01a2d7e2-56f7-73e3-ae96-285f90f9d028', '2027-01-02 19:31:04.564999+00', 'admin', NULL, '01a2d7e2-56f3-76c3-9619-1f2ff1cb6f12', 'apply_create', 'shop', 'apply 01a2d7e2-56f7-73e3-ae96-285e2c454dc5 of plan 01a2d7e2-5677-70d6-97e8-193fdff90481');
INSERT INTO public.audit_log VALUES ('01a2d7e2-57f7-70c3-85f5-63dadf571175', '2027-01-02 19:31:04.822546+00', 'admin', NULL, '01a2d7e2-57f0-71a9-8c98-cbef46246cde', 'plan_create', 'shop', 'plan 01a2d7e2-57f6-72ea-8d59-0a6b092899b2');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5844-708e-97b1-27e19d6f4a4e', '2027-01-02 19:31:04.899039+00', 'admin', NULL, '01a2d7e2-5841-772b-b5f7-bbe2e6f497da', 'apply_create', 'shop', 'apply 01a2d7e2-5843-719b-9a76-b18962f35aa7 of plan 01a2d7e2-57f6-72ea-8d59-0a6b092899b2');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5890-72cd-b7cd-f139ff6451c5', '2027-01-02 19:31:04.976002+00', 'admin', NULL, '01a2d7e2-5883-76b0-bb9a-f188882f9d95', 'policy_put', 'shop', 'news');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5894-76b2-a164-290674766ade', '2027-01-02 19:31:04.980137+00', 'admin', NULL, '01a2d7e2-5893-7595-94f0-0c3d8d2d0d9d', 'workspace_put', 'shop', 'required_approvals = 1, has_webhook_secret = true');
INSERT INTO public.audit_log VALUES ('01a2d7e2-58b3-73a3-a6cc-ea5a87ad7935', '2027-01-02 19:31:05.011704+00', 'admin', NULL, '01a2d7e2-5897-725d-b3ab-42ad9764ec59', 'notification_put', 'shop', 'hook');
INSERT INTO public.audit_log VALUES ('01a2d7e2-58c7-718d-9996-2ff60e53d3da', '2027-01-02 19:31:05.031222+00', 'planner', '01a2d7e2-55fe-746d-bc9f-a3fb21e81ed1', '01a2d7e2-58bd-70f4-bcf0-5e898248d062', 'plan_create', 'shop', 'plan 01a2d7e2-58c7-718d-9996-2ff5f52f1cc0');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5964-7720-b672-2a078eacb90b', '2027-01-02 19:31:05.188089+00', 'admin', NULL, '01a2d7e2-5963-7488-8e30-e17e31807fee', 'workspace_put', 'drifted', 'drift_interval = 0s');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5968-748e-8696-8020c94e67ce', '2027-01-02 19:31:05.192719+00', 'admin', NULL, '01a2d7e2-5966-740f-a67a-c6631b57f4fe', 'connection_put', 'drifted', 'connection "postgresql"');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5970-763e-8ccd-f647b8af7827', '2027-01-02 19:31:05.199562+00', 'admin', NULL, '01a2d7e2-596a-7099-8204-9a117d619892', 'plan_create', 'drifted', 'plan 01a2d7e2-596f-7475-a83a-8d0daa7ddd40');
INSERT INTO public.audit_log VALUES ('01a2d7e2-599e-76a3-b004-23309509cba9', '2027-01-02 19:31:05.245192+00', 'admin', NULL, '01a2d7e2-599c-753b-88c9-1db10c0f354a', 'apply_create', 'drifted', 'apply 01a2d7e2-599e-76a3-b004-232f73fcae25 of plan 01a2d7e2-596f-7475-a83a-8d0daa7ddd40');
INSERT INTO public.audit_log VALUES ('01a2d7e2-59f8-72fb-8d7d-b4101d9bd6e2', '2027-01-02 19:31:05.335099+00', 'admin', NULL, '01a2d7e2-59f4-7162-9086-f307ae11a82c', 'drift_check', 'drifted', 'drift check 01a2d7e2-59f6-734b-89f6-070397f4b830');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5a2a-717c-a1b6-0d3dc1dedcbb', '2027-01-02 19:31:05.386228+00', 'admin', NULL, '01a2d7e2-5a29-766b-bf0b-72e19452a3b0', 'drift_acknowledge', 'drifted', 'finding b76a3b79-93d8-7838-e2cd-766474f91eb8');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5a2c-7135-babe-ede76cf23474', '2027-01-02 19:31:05.388092+00', 'admin', NULL, '01a2d7e2-5a2b-73ac-b6c1-fbe84376baa8', 'workspace_put', 'failed', 'drift_interval = 0s');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5a2f-7558-9353-59de615203ed', '2027-01-02 19:31:05.391898+00', 'admin', NULL, '01a2d7e2-5a2d-72c4-b02f-5bbd2ff884c3', 'connection_put', 'failed', 'connection "postgresql"');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5a35-758b-9f15-8f09ff3a30e5', '2027-01-02 19:31:05.396705+00', 'admin', NULL, '01a2d7e2-5a31-77e4-bc49-4ac1602fa2a4', 'plan_create', 'failed', 'plan 01a2d7e2-5a34-719f-8ebf-ec76b6c14b6e');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5a5e-71ff-a413-e5db040057cc', '2027-01-02 19:31:05.43721+00', 'admin', NULL, '01a2d7e2-5a5c-719b-b0c2-01dffd07b790', 'apply_create', 'failed', 'apply 01a2d7e2-5a5e-71ff-a413-e5dafda8c354 of plan 01a2d7e2-5a34-719f-8ebf-ec76b6c14b6e');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5aa4-75e3-9eea-61df1860ae4f', '2027-01-02 19:31:05.50748+00', 'admin', NULL, '01a2d7e2-5a9f-7598-b820-6a545123accd', 'plan_create', 'failed', 'plan 01a2d7e2-5aa3-7466-8f7f-16117e58f139');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5ad3-76fb-aa93-44ff862a7836', '2027-01-02 19:31:05.553538+00', 'admin', NULL, '01a2d7e2-5acf-718c-8c86-61484b9644be', 'apply_create', 'failed', 'apply 01a2d7e2-5ad2-70c1-acfe-bbb3c2ddd5be of plan 01a2d7e2-5aa3-7466-8f7f-16117e58f139');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b01-728f-9f89-8d1105a82063', '2027-01-02 19:31:05.60081+00', 'admin', NULL, '01a2d7e2-5afd-7618-b601-dffa3b420b41', 'plan_create', 'failed', 'plan 01a2d7e2-5b00-74c8-bb4d-8f3974042cd9');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b0e-7269-a140-7218ea3fa252', '2027-01-02 19:31:05.61451+00', 'admin', NULL, '01a2d7e2-5b0e-7269-a140-72179b59a825', 'workspace_put', 'bound', 'drift_interval = 0s');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b20-74e7-9f82-f32ff238c30d', '2027-01-02 19:31:05.632142+00', 'admin', NULL, '01a2d7e2-5b11-72fa-9fdc-f10b30016196', 'repository_bind', 'bound', 'http://127.0.0.1:18472/ops/infra, branch main, auto_apply = false');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b22-772a-8302-b755f6b23128', '2027-01-02 19:31:05.634484+00', 'admin', NULL, '01a2d7e2-5b11-72fa-9fdc-f10b30016196', 'workspace_put', 'bound', 'has_webhook_secret = true');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b28-76ec-a197-be91b60f84e5', '2027-01-02 19:31:05.639997+00', 'admin', NULL, '01a2d7e2-5b27-760a-a411-ab3295d93fec', 'trust_put', NULL, 'pipeline: planner of shop, for https://issuer.invalid');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b2a-7032-98a2-2f05dff381af', '2027-01-02 19:31:05.642881+00', 'admin', NULL, '01a2d7e2-5b2a-7032-98a2-2f04ba358bb8', 'workspace_put', 'interrupted', 'drift_interval = 0s');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b2e-77b6-b22c-698a2b871737', '2027-01-02 19:31:05.646665+00', 'admin', NULL, '01a2d7e2-5b2c-757d-9181-c92336e1ee56', 'connection_put', 'interrupted', 'connection "postgresql"');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b34-744d-9e27-ec7730c3e27b', '2027-01-02 19:31:05.652625+00', 'admin', NULL, '01a2d7e2-5b30-746b-ba39-6fd5f78104bf', 'plan_create', 'interrupted', 'plan 01a2d7e2-5b34-744d-9e27-ec76779f17cf');
INSERT INTO public.audit_log VALUES ('01a2d7e2-5b5a-7185-8530-13f63087d853', '2027-01-02 19:31:05.689511+00', 'admin', NULL, '01a2d7e2-5b58-7106-89d3-939ae46695b0', 'apply_create', 'interrupted', 'apply 01a2d7e2-5b5a-7185-8530-13f5ccd0b979 of plan 01a2d7e2-5b34-744d-9e27-ec76779f17cf');
INSERT INTO public.bindings VALUES ('01a2d7e2-5b0e-7269-a140-7219cdd00a19', 'gitea', 'http://127.0.0.1:18472', 'ops/infra', 'main', 'envs/prod', '{}', false, '\x010000000267ac16ddbbc3ec5b722b7366a0a94c1144251a14dafb496a23239962463b941609b514d1a01b198d55e9dc62ae3343', 'admin', '2027-01-02 19:31:05.632142+00');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x8e6158e26ecb04afb0ca92858683c09f6f4e6186a29540ba5aff54b1e82f3b79', '\x01000000028ec1ddcd11003ac837fde3062bb45fae228cff7fa61791328539efde2c610a8ccaf523a0ae590f4d68c75430fe4c0ca055734bcc0144ef72a66c529bf3a93f113fe9d76ef803a96747737bf5211b435408624dc145f1ba3cfc90c497efb7497d50084c8e227f2d27b7e5f61a1d55708990276185c38e0d9c1a8ed638a21cd59980b6a02507cbe0c737750080c58ca456bffcf4c0634993706e4eb2438ce3763696d2285d60a72311c221424c4d71626fd4d10cd14f47051866c90ca3939d3ce16283871982db43fd97b1508f575bff8a95b8cd14c0c63c10ab59b38d8cfca57993fd26a84852539dc975d03089549002f764b68800f1068d70a665cda5ca4e7500380980d1135950c4c39f4055ff07503a9090e1279e70ddca481e8d8767b1bd7e5904c3245b3b1a099a85bdad1143e4e98ddf60f2f14e40744eb53f6dcf29028bfdd58de08f17fcdf2fa5aea65bb30ccc12faa69c5b27f5daadc4b05923df3c8ee6f16df91acc9618c84961a8e81654db3ba13dcc12d6f72a23d775eb38bf00b295cc96e0afccb86f2154848708571669541ea97ff52cb75b3655e3078e008d964c63ec91f52ded95fd76f81a57fc29c13970dcc01ec49f100a23a02ce89721d3578f3970c9cdfa897058421fff1abfe4fa5e87aa675e4cd4c0aa4249ff46506582dd67cd222fb364e29d3db8928a4e56ce2b1bf0e4e2e760d823477f1f54aa28e874a59f2dab9aa9889655a9a5e6c69f3e7868d6bbcc0d5b7f885f205bad5ce0bdad9f0ab8ba55b344e931496602aaa9c6c87bb8f848376877098d31d88465ecca1246305de7b13abc24318ead9ffeb3fc3d8ce8abfab3c25c2b1aa7f36281b3378b77286b223ae99cbe5dfbbab25e1ee97283ecb72aca79bdad5cfae538b2979901fff6fddb69b90ee2340c675fb56ae38cf06aacfcc9c0948da1db0f6e68c8b2ebf0f5f585225809ab5f9abd9034774454557d11e7a7bfc8ac0248e56432cfecf0775ac519bf55de05915bf0ac03d679b7539a446d8c8ce783b39eb52d45071f76c0017eb6f8ce875b79ebfb7969801626a8e16ed2e1d1a459deb2cd1f77be19c20008e153a8df35e75de50262bb6ec1269cee2a3de97d2224e284c121ccd45a2155651407c8f8acbcab32956df5bd77698dfb219be9afcfea417a3679ec0d833f8840416eb4600bd9d028b561088d37dfd17c1ffda11fd8cf68197d0116201f6853f256ace8d8f7a9ac0d0c469138dfd084a389cbf89d637b73f98c09a9644bbc8239d962d1ac83a38c5b4a33b0049ebe0fefdb7397c2f76dab9ef3a2282a45bcc4e36f72c099ecb4ec0f9d69bc17a13e75060787e864adf2b6df46db05070436db511f17a874c123030b9055235cddd6fae81db612385573b6381348d2f687e7534d992e4aaf69570f2cecf389e41c507404b6efec3fea410c57273caf8a1d4f303b0235018c9e915061b24a6600539b8ae685e3671cdc3438e8109c52dc55276a98e9efc0d5496e35160d8acda98367a949ce9a87729f12ac47a5998df99886be1545ead99493034c90e2eb2acf7d9562f88302247f5f677c573755d7465206241bb1cb873e357decf1bb6411adbda9e4281498d24f26929be4be8988130284e617273718');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\xcaaca49d7b84df8347f9b14b6d9b284008bfd0686279c7361aabbd880a13244a', '\x0100000002d2a6d0bad3f5a964c5b4fc1c8b166260d276c8a0dbf3fdc6689c1fb5ae05d07151574ef9842aba6a5b0871b0ca780883f838ec16c6f67a1374eff210887560901260fcb1222fb50e4b7a56e8baf81458e544d9055df92311db595b64f84237accf07ba3f1dd057e0827573fc6302757fdffb50c921a397e62d0977f8cd20224b8b384757de748b0ff12d3458434bd5fa8607880bad96fb6e2dc81a01a733bed6f86d477e9184e22113b04e2c3310c850043e21d9f27b61fa78c1db4ac599b565a57883db1466eb064283aac97a2406d4e6a02bc19521fe0897208eeb328d33c51f1702aa');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f', '\x0100000002bdb70915fddf66ce225366f7e58f8383c878875ce031257f027d6a8a723aeaf5fd769a61e48d5ede945f5f08df282033cac4528c7f6b6abe46066fec06665410af4da76c3ebf3b8f11a9782c7f5cc309e5bce03a2b7f46630c00c6a72194b4445cf85f12f88f14e16ca22d5a4d8fda5d379d1a03f8dcd9f79f9f866fe102a159272cd4deba0135ee4c6df9f37458ec3201c00cf67ba0305ee76828106c074742fd10160bdb33e77cfb7bf21e72f416fe7a3f5e569d00e4087092353697b2f61eff8ba39817228237ddca07377981d84b359d5b4ff7eb2c3284681b467226f55da54b631e');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x7fb5a7aeae7c8964c9b994384567c8bb5247c15a94dde83e49dd68f54574d611', '\x01000000026447b97297ae2d189a3d2b4fcda08388de329f113259d65d5da803cf46e5ec258092b0301f1a53781fbfb5977dc586bffbe8b6e03a41683f8ee06e9caa8fb5bd682a4234063b07594fce2145e56be5f1cb6e7f6e9a55a74f38f8f681a087632498066a14153a1385e38f5793be53762fa54a492485a3e72e5110e203d1cc105581afc9439b5e4579d4c44156bdc57ae12bb7bf229279f59b3e880b4278036cf4dd349ab7f792952dc3bef2607df2bf6df651135a2b6aac5b4dacbe6ad37321ddf9f23085127fcdccc59f5dcb8e1b06d76d0d8b43a6f8e89490d9622b049993f2430f8bd7a52937e281cc92348a4faf7a0e0d2d311948afb98f3d5f6163f76f05f3c8bf79c0008b1d6dd30fec75720bdc18091284c8f2bb5b278dae88bd28e6d533aa75c8df59899516c19060f2767dff973625755dc4501605991e05d6d9a7cb2faf95c32fc395ab064b7c55481188163ee5162980a5746d28e0ca8e11a458aadd3c277da47ad0c324d780bae8bef6d4ad57de16c507dc5752857b7743fd346052f833fb3e5da80e35eb5bf4d87b9afee32d6ea0d233589ab0a78472b07351b22dcaa969bcc8d57b9db663a6ecfade6c353dee1270697562a9985ead0f9c4bdcb56f626055de6a1cdf42ea1adc5a306c3423522708998e9e0fcc318f18d06ae1564b8ec22c2e98eff609987530dc5518eee055f4f4849c88c2d6ad982c968ccaf2e558cdc34e62aa224bb3fdf8fe87b8e197feba5b9db19dfdb6395dc5c61241e7bf8d52f21e842b6f3b378ef75d006e911d9eba93414067ea1c5cb93dbcd6045246ed43501a49c949efc7574706101698a4eaff4f7884f9d799d600ce078996cea4ee8b9bfe83ff852c00c236c2255caf0caf4a20e5ed2f35b469c33afc32d326bed8683e9071da975a18211e488724bc3b26d894fc1b6ef9c40d525ed48278f80a8e7eaf9317bd386596689c30a34f9f61731ea255680cc4ee9263971768e600ca8a03c58c55a45f207a3447cc4f5d91dda444c12ef6f1f96cd84afb5396f73818db7f3c260b5f14a2455dd40f9c3ceb1400fb4f0ce65ea09611c069df0b5f8785806e2cf3bd9b3996360b5ddbe16aaa333f75a39a6e4fe2fe34eb00d60b525e752571d3da9506b6dd75d50a509fe3cd3f4ea5c0eee2729d3307ba161c201b48258e7b57a45c0e5b655dd7ea675849479a8f3fba979c2ad79c01d8fb3546f218bc818354a045bfca2de6ffb30276d594892b3b7999847f3ba62e3ecad89675d9d421c9dcf4765f337df7bbf8204e21f559262f6b57151970ae8d083558ee073782675c82263443d61470532e35aadfa8e0eae1516473fe4e34eaf18c085600e73bace9290000adae7435b22b4d3402b8ebc4fbc35bc95409d99e7213aac5e48a27daac44213e31c11fe7bb5af50a3460cfca7bcc0383e2f7fb7a5cbe1c130f58f7a500c8cac0c3303b6804a17ad0f29694b225f6d64a11850f9b8a5887dc8181e310056cd320dcd12e9b820fb6441d1f9a6edb6014391cba46107c4e91e98b27257a9d47280eebfb3b5bc8a663547cfda9e2099e9d9e330b4d14c3b3dd0d0b0cd2b0ca1f895df0f2f167cd39cac396c1bc72cc66537f336c0285f937b20e5cb2bc6f2f56c1c54e');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x0428f15a5f9550e970e32d9cba55a8467c08c298058e30287fc61bb9c04ee7f5', '\x0100000002e5f3a560feb36ab045bee92de37650f41ee753191d586ee305cb9c233afe783ae81a7abb4f14d108fc098ff65bfcb0c4c2273e5946f508aab81cb7812b48e3683732d5d80c1f09b20898151a3ad27fe319d0530cbfe49cee984a6070583d69aa69ffd5705b79af8fa683a8b7177a10ab5bac7aa5ee79c017395e6a1b8b87745c498af0f2899d19ae19e8c146326965124e4abf74d20b1ea4f93b96e4afb0599b6ec3a9bb328d493e0c4e953286917d7f533ab546bb9a11af94bfd3d1ef4ae8418cbfe619cc394b4658dd91414b5e64770b8094f936b86e670c07b91059565c6a4cbeb79e');
INSERT INTO public.blobs VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\xb6dded04bcf025bdb54f891f38aac414dbfdeef7027cfc4df7b88412c4621de8', '\x01000000028836ebbbc790cb47df6a030fa902a6d2f7929e124873e192fd5e8bd40a339741c3332e9beee3894233d93a01a8a881aa07a884258aeb0bd8868a68806c4c61c0bfdf012edd2efb67d7fc90c17432debd016ad1af482a290a4a926050b641d85e92a0db8e4999509954beb5b5d784e328afd13af19356a518def534f69204bbdae98318ccc0950bec20335f08eaa3531e066ac6b46ec1345fa6a5641331a5d24f1621e5b7e57c450fe2b75e711e2e8d898baebb2d62fe2c28f6c39b9606b134430ce58dfd153c5e85abbdd11e0e9dd1d90b97222d598c94c3ad0d4d809f37c6451f029c4e654ee52f306c8bea4c714b3a962fffe766f92095b5634ec4f76acf304b9c04c007727bfd709f0c169b783d5721434c283310faf8af0c0fdc0f589b53e2e6d5d2159fef60b9cf75d6d67b42f7d736202d3b297cf03caaef7a6f2ac53e2c909bf9fde90c5981194c8a645f866f257286e4f2ac800388b4ab36af39cfb55840e0e799620c935b33bea6ecae7954a703aa8e1a15f59c4619cffcc3a3d277d9ddb4fee761476b1623cebd09f2d72af3eb831e94087942b1f442362778d2a2e963b6826f8a2e55385c695a24c28913070941b4e7a42efc4afdeaf32b10d44e4baee161062e969c1cf1dd08dbb00f48b6d34184ec748a68c83516b72216ce5023eb432ab1f3cb1675b8008ceb9dc4cf3de4393865db00b8ec719347f2d7b779a0eca08b11dfc6077c655391f0dc69a52ceaa1541f031d577bd9e5ba8f26600cc2ed1aaccffd4ccae9fd6148e6e2e10b8f7f551cc93cb54ff493f75e38682cdacac5f1ef88b250674d38982ea4b4b7480bde2d546b08f1f4c998d3b2164687ef217945f586c7dcaa4b480b0ce2b6cdd92ed34c1746efb94022e1ac54d77c84afde927fe9edb73a1e590be5d36f41bac25f066ea19d45f5dbf0f440c360c4eda56a5c720e154ac28f239b25a5fac7b45e3b9462dd7550af9f55226000a5e20c9229ada26744c52b50d85656768858fab2a41606623a4d554f63d68364a7efd20c21e637cb07060d5a30fd05ba0a9004878b8817a4c59229dea31d596839c8c6ed82a7abc8b79b2d03c24cdacfeb6fd330aeca5003f8c1583574c865fa59efc16b9dbff7fb6ab812fa822ee5bcac47e6dab6dffbdc1763291970f22ce654fc148a5195c269224581264d2e5a46e0315e4b655e858ba2d9379dc7c84c1be4efdab566714be9c2672d9c1a393b542f7d70a6552690dc118e76d5dae4e863931a121f4fe5ab2a73eff8dde838ada32d1a18e28792019fbd9665fc84a921948152863c05246f4775eae53d4421ffb338c3eb4feb46713b57965018ac0f74bd74276732e467c5379c3754df36adef05eba17f7acc0beb31a322c634fb707b83d7533e2564c90e6371bca690d7e8e0269571ed9ffb5611ea01b83cd1b86f6e1081e40ee1aefeef220b2bd7f5a01921fd1b5396d1dd16e55130d081b33240b2ca63947d58e2193af0e77b6e0dc764c1eeab6431021b3e6fc160bb12c093dc8e14d707076d910b665f97ec1a3aaac36561f7b31e773c115b02d91d8dbb0f36b3eae48666e49b377f4a5474c6dd9ec03b7904b98ece57bdd15ef048687d5d415224926becbeb43db0480d4e70a082705a6321f61bee366ca09ef01653ddb0dc03f3d5f511de916e61533a1ed4196a8f9a95fadd04b180e3cb1352fb0923');
INSERT INTO public.blobs VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', '\x72ca4a96703389e6193913fe552ff7ebb7a0a197ec00f47cf74db6567b6763ea', '\x01000000027824e25a86502c3a17a05403144329137cb4c66d61024fc35af7fab0d085108b4743d74a07852d96f9b6e800820fb822884e0b4956e8c2aef88bdca3bd9608ee319a8370591f5256837f8c745693be27e48cb4b1fbd144ac2868d569ad6bc857f5ec9a693963c42288c3dfeba661374e9675acccc4d85823e8b1ca0fcb8834fe8f55be8bb752502cb4c04a2111e059c2544dc2c270c5658ea0ce4a4647e606c69a08c9cdb293f541cc636a9e8b101fd8868b1310dcc99eb8607aec2331556ce8160c556c18c0a4463cb306f6bbb76c6d57c2c5293b23a799795165f89091336a794df5c67f2e73be2025aabba11b04812bd6de36632949da49e116c4d337dad35b');
INSERT INTO public.blobs VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', '\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb', '\x010000000228ce93fcb5af47f25ff49f1802fce3b25aefb591383de8b865e1ec170bc54c4a1f68d1dfb101edcead121024ecd01d98fbdf3c5f129f1104c33d45d7ec011996aec2494aa2bbbc93a6a7dd7b349619920f2f88d8aa8bda1784541116c7a4b3b8295173922616837dd4b84a62ce82e3aada59df983f1ac223d1dd9b');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x0546f4c7d722c862b4febcb0805c636d361fc9758a0cd440c142f3810b1f32b0', '\x0100000002453ce555578b990fe56220484fb85b6a95158432829bc13e90b53e5726e616e642bceb59edcd313711d34fe3c4db6625dbfb85f3e5b66e4d376e2d88809a356e41ebf19b7f02f145048ab275d4fa85b52b09676c311fb77908d79a48ee5a86f283fd8ec0a02d312488671ccc1bd47f8ec205eecf41842e14e0666dc429b5255156a573a8903839a2824258c7096ded15efd859f8d36158969520f6453f26392cde3d44ef55caf2aaa2be46692eb362cb40087717e526506d115b3920bae3ac5f7a39b0dc77e7fac4fe399829372d91faa3993a79c8d994639f0f16a476382d57b99a');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36', '\x0100000002b365315de5686251abb361e3ac98f2ffeeb5a4aa57c1088f52fe9fc12f4a69dafdca4aaff2103d2ed7c9332a33b08a221fd82b9fc1cc049bf3ce5f7b791e793c65596e33e7d962bf5aa1f8ab78a709a93064259bd69cb78a7fff0544d89eb22e23fdaaba942d97f038e383be8151b4482db7744fea016d3647cacc');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x09f8f2602ef7e28ff6b26f2bf2cd8649343e5742f72dc460aaf3cab9211f59c5', '\x010000000214c0058010230bd539fdaa6c9f57123b261d48a07922ec4ba68621ccc191b5650ab260657d08101635571504b90c1d6034ecbc540b092fc2d4d0147daf5d1d4e7316d761d25cce456cf5f0f776dfc224be35133dd643092cf5c2cd6fb3264a9d9825ef4662388b8ea937e21794fde188513cbefebd91a16df205a6f790d4ea5633174b385aeaa8');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x1d4540a1233ea56e24d2019dfd505ca4ffd4c6d7eaea5166fc99d80c78b82d1b', '\x0100000002a1f7458b1dad66b555687c52470b4a7996149d0442a583df98ecc5547b182e595a03e99e180454e7e43f3c24d0907bb4e0259372f7925e0e59d52aee291e361549dc37fa92cdb110fe9b616bc03bdbdd50d4099549bf3449047ae3dbe5a675f575b3fb5dcf58edfd9f7e3c039abeb883ff2f57c5a29568db06134f');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x2aaac820d3e65a73b48f89b0f0757b5b9ba2e915ec6c35d459e15784e5dbd74f', '\x0100000002b34adcb56e15c378542ff36e46ea1a3413d12559462621e5cabe84849c49829a1f892715b47458ada1efc51928b2d3f03105dd1c4972bd08ea31eef93f30794be7624175466fe91db7e7abfe02df78d4784b0b668742fc782677d1f2cba943402b006caa19a02655aee79d6dc3ad33ed828bd942e0458db5698056');
INSERT INTO public.blobs VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x47fd7bebd74b143b768799e24ccd5c927c356bc00d7b4847ecc3b3998d701e55', '\x0100000002822c69ca792cb808a70117532f2b16e45ccb2044b7fb51ab1b5b5dec430e3e023c5b5189e66a1e1b5a5b54729645b9321402ba4238ba798a419acd2f335ec5f2db704513ed');
INSERT INTO public.blobs VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', '\xeb7e9bee2e62bee14db24d8a2361c9d94e551434a293882ade27579ecf926f19', '\x01000000026387bce0cf44a851eab9a11f8c10de1bd5fee2a26319b0143f9f663754a8b657527075800297cc1c5ebbaca6c3b9475c862b754b8e23d53e5b0acdaf099a826b754c388b383cb7305157cced4c2d9cae477c16449b6fa8bdf8fcf119d2f4dea06c9856afe721c36ac0b01b206db5025f7f749526b56f7814b562936725caa214bb0cd3bb0a402234fcd2dab029fbb761e508491ca9e61a15f43be4230a7b17f2f502cef0ed070744afdf55b2594ac48d26ccb8b860e4c70298e3039f31a6a2acc3dd4ef456e0ca59bab21e4dfed7a004ff6ae7437c2396f1891330def9fef4686b4fa6f84188717d7ac3c5e13c14b78e78b125c3dbd740a92062e334807d97a1a729937ae68e8e67934fd12be4545a1cd4801d3110e192ba72ae48d037f54a5cab430aee69fdc1df6aeb72a37ffa321e780ed1dba15930d7a2e0b3b904fbe75f161e93258be3b8e2b9860bdd24a267f05e5cc63cc8bb98af2e622210ae16d702ab5aa3f4b15ffff323c1c8b95a4e73e324cd');
INSERT INTO public.blobs VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', '\xf899554bed03f9d52e32e67dc8708d8c7f76df7bd0676367fcf087c31bfafabd', '\x01000000024cde1254ba0382c91d91fc4a9b9db528184e2c9da1f1f7eb528336c5d3438d82cf97c06397a3d1268343929810be323e05993aa2ef4346fcdedebbb5f8e1d7c2cf232c8b29c53802e0ad24ce2c4368d611b673ac003d6aef9c889c619e9a8a7b0a6685ae809aa2276b83c976e2b283eda592a90e0c5a4cd1b3951c');
INSERT INTO public.connections VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'postgresql', false, '\x01000000027499a09781693cd81252d1b6fdd399364b08652690a557eb9f8d11ecb16251dea627b0b1f24ba238383584e6bcf8b08ab3f6fbf8b02afa7747bfbdab8e91b2679a0c1cd43a7cd70c9d6609e3b3ae9177a72b6967ddaf956eb5812299f3a8e8452e6b250e0c16405f11887b7e99a2cb9b1cab22e65b5146ee24a62176a4837626015ab5298e5aa300b16ebd4c3ace667a22c5adf9f6b352ece3accc782a3aca924f643c30913898f5ba70f41ea56a88c70f75da660bf8784fbc14ab3d0b7aac0f859e84c42cc4ae10698ed4f2974596598f2da8073f0a020c14526d64346197c655d20821bfc30e79ed4daf5a3ff046e96df5b78e5c044bb6f70663e40b839f71a789f7e95431b6d4b317778d0bc83ba4963280974726a5f58f8470b534e290765074054c5d20312aa6b81675966089a29b47443c3789dd3282b0f8e28e5e5e8f6221d50a9c20577d9127122ad4231991ffd4030238738cd5036194f86b29dfa7c80462c379a3127e7e1056243d140afc1a80d8563948f9fc42d76d480d3f2b', 'admin', '2027-01-02 19:31:04.406437+00');
INSERT INTO public.connections VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'postgresql', true, '\x0100000002d0a0691cb3c6e0e8ffda4740f77bc67b8d9e231b976136f2ed9660285f29b799a6b5fa1c64e45160e466ee90af668028359ad5af141d03f5e05d987cf08d5f2b2f25ceae850e907ae3b227addb1133c3e73ea49d4f8b4f0150c49f8310382924617c66897498cd87fc86c94d8017ea7c1357717fb4260816740feb6b00189a3ab313efd673b5b8d59d71184b951a8fd0b5c0c8482f1e99c8cd3dbf539b66e7aa6e3720531c872ec9c873571b5a26ebf594ad7a705c63a3054fb0ad9abfb2b801dbb476d3714ed6242d8aa1c7111f6c48a4817b3da4572788a6b1036c364161a91b6a61070bc5a07040ddd44d914db234e41baf8b1af45c02200eea2484890d3ced1ef7b4f3f92d7311a1eb4d27c1116dfc35d1eb81d47e645bbfa7f6c51c28f233c67874cc0bcdd89fafbcd5278947498ac33826955819457619c64986a0909437dedebb4ce99351a73d5c673f442ae3c63283168fdfcdc666b85dc3fe77440275623571d75b33ceb939dde7e932e7788d9ad3e4a655369ac1e5d898c58da4', 'admin', '2027-01-02 19:31:04.423171+00');
INSERT INTO public.connections VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 'postgresql', false, '\x0100000002b4e0649087dbe663e312cfe87089bcbf510f35d16dfeae070de444d786d9043f1f8d46dc5eb023ea67c45521ad9b4f2666331a9d6300eac67f5b8af78e1b0f279797097897fdd41a397aad3c577106ce1daa45c0eaf1306c9c37f61d1f2f7e54adb69cc8ebc49fd1260384ca92914acecb5ef011cae31ac4ff9d5f7172295d6cb722e06b7801d5feb20198bb4892ed677362205cd3cc7f1a9f50c8500d23866b8e04ec810469def02fda52856f54bbc849ee0f98d7a4c8490b2d86bd6a4204d239de4d06e43258eb8f2dd099987fee4e2c8c31167304c8cb0733ad36721cbbb0db3912eff1cdc83ef23f028217c82e660e42e356cca4e0359d8401367af6d5d7233ffefab75addaa7c2e53fd2fe281693588f198fee15e78b8ea28c59da62802b5e722aa4455f2267dc14cc8f437b4e22cfa696e4c3b0404581525e6500252ee7fd25a152a054f1b88ba50b3c5f0723e31a3275ca4ed390822cc707e6578393f59627c0c8a2f6f10c2f653577132b885b46e1a70a35228bffd2385192b6b39', 'admin', '2027-01-02 19:31:05.192719+00');
INSERT INTO public.connections VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 'postgresql', false, '\x01000000027e30ba681721dd907f9af78065282132b5f6013878f4d499d5a1db5025975c9cd214792c259a66846b4c38667d1df1781802b23100a0e3eb57cc9580787b0779628d0b6cd60a71a680793dc6f3743e538d853cf85a35d4c05a59d45f402efdeeea711d3838bb032b1dcdd96d1b9e96de733504becf5cd576c2b86f53d1f42d7a073e3de92c06367f866183ef37dc86771ddaf9136096660363d793f16b2d748657c9798ba64fc629433f609a0e5a3a57d2f81214ec5998bfd2c1d02572d0d5f9c42bed7caaf0cd4f01e87a0345eb73f430fecf5d5276fc3b6fd56860e756fe92e3812e79a28b4aa56c2fa4f6a049abb0e2080d84824955672e354212a4dfc532918a822799d8f0ce002dd69e4be425bdd7a57dbec84b5e7e0ee908f83ab6c4b7a56912fb643f285e40c959b4e4eae08dd160a420c5481d99a161a5713e237d94f6e4f7ac2b4bb8c65c68e87870deff6ff8a61aff521b7f5748bbc2e72631429055d6465057ff6a32b536e4846f3a4b3fb2be46484cbee04ba4ba5db2289d3d', 'admin', '2027-01-02 19:31:05.391898+00');
INSERT INTO public.connections VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', 'postgresql', false, '\x01000000024b4c16e59ffa4f9125452a1f5efbf5c6e7635b0a8558a7481ad8eb65057029a35c095fe994a42274286d9ad09522c5e093a982e83425bcb364f87ce4b4fbccdda91d9093fe0018b457f47764721f518703fb2985c368d12efa3a3625cb78a64a6d50a581938e62cea2521b039c629a4011b7af4ba8e84a76bf157ab39bc562c7dd1953ffd017f55c243acf3c706c8e13d11f4f6edb187b98284c71aeb762f3dfb8d5dc0ea1eac15ce1c44711cbcbcbada4d61a1aa357bf973fd31ceb9cd0fe36dd48893f683db7292bcae2897c9fd09e01c54a44b797a33da6e9d8dae59e74bde135d4d50bd2af005d50215c659c281bebdb76adcb413a3e9f0e00b12aa89b2e23b13b051935a82c9bcbe3885a25e3be27387011717dbaee494e59c10ac3cebd745f93dc41c3f35cceacfe696c813b38beefe6a69a8790664120e281af8ac2462643c9dce277f44a07f5d6cb81a7dce720370a64d6a7826f885fe3e9f28f7edd5760a245e5e99aff4a4e25c07f784061ccb110a9f201f22d3eaf2095d47983', 'admin', '2027-01-02 19:31:05.646665+00');
INSERT INTO public.drift_checks VALUES ('01a2d7e2-59f6-734b-89f6-070397f4b830', '01a2d7e2-5964-7720-b672-2a086b0c438c', 'drifted', 'request', 1, 3, '\x0100000002b8e84080b73f8de5a3b8bbf8d64dd13b599498f391fbbf553670cff1394fcc474d8586aa6dff0aaa0f02f4ebda420caa8de2c5540b004410992357964d8de500dd6d6b4c642c9854386ba41e282d7c3048f23ca00dcf5f9698c65f040a965601eb0282a661993b78e22da31df3b5c18ef8f414c8a0ee2b8d575f7d6a22f889274835630050afa6fc8d32aa2092819c8ef479b35d6e9dc839edfef5c526f370136caa4c96d1860f03922bf8dd072f8e38896f2997f76d41567c1f7a080b45289ff9f426e0fc4cc87a4f7b880c1690dfc912341ffe0ee294ac987d628ddc84ccb6352dc19c32641fc9737e844742815404bdcb77272488545e00246127c0ca033e732366d716a02936d1f7f917bcdbe74d5fcc0b267d6fafd488a9e43baeb9a5c562c573f34e7c74fe5d2e76f7fe26c826203f6cb1bece37151ee05251f944e49df39abf71c747f70176678f7979483843cc97902a5422b675e825771e2c7e2eb59a2735627873b39c095a2ab59b9fdc17a33b7a0141945196c524f8ea8171b6aec439d871fb021fb6327de3137f0372123194700980cd4db2313d9ffd799763e09f4b8d550ba4c82424f6bec54c3a0c3f88ef6b11b845f644b343f835bb043e063c92da9ac3622665cc055e12fe1fcdce0f1fc0adca13dcbf4b82e7dc83c5027aa7f0213deedf82d669c1b18418c49325803e30ef055f52656fdf2a234bab03b91f90f84d3d9c3808ca2dc57c7f88e4a526747bd155ac7e6641edaf8970eec300e3b3f15f024e6474b1899c2aaa5789179d915392269a0de8b2288879b92f3ab0db5dee2b03c9694099b81dd5f6acfecf96fbd446787e76f1f00ed6fd057cee17170d63819801741eafacadf1ec01b72d79fc4c5edc3d753cbff4be52d53e8941e033cd1c622effcaf144779ad5f93d4c27d9a0d1fdf11937d88e5a03e261', '\x00c51251e43caa253d2fe1754b58d39bd0531548d389338083c150813c244b25', false, 'admin', NULL, '2027-01-02 19:31:05.335099+00', '2027-01-02 19:31:05.37787+00');
INSERT INTO public.drift_schedules VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', NULL);
INSERT INTO public.drift_schedules VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', NULL);
INSERT INTO public.drift_schedules VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', NULL);
INSERT INTO public.drift_schedules VALUES ('01a2d7e2-5b0e-7269-a140-7219cdd00a19', NULL);
INSERT INTO public.drift_schedules VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', NULL);
INSERT INTO public.endpoints VALUES ('01a2d7e2-58b4-75e6-86a9-b3c3bce9b046', '01a2d7e2-561c-70c7-88df-68ced1e389ae', 'hook', 'webhook', '{plan.waiting}', '\x01000000020090411cf6f510ac1df91d95f5530d266bd6c59a2ec6462725143c0f52340b98f3b6d7ffc30d2848a7416d91a224a37775f1f46b41460ada7eb3bce8b44db3ca7f3c0195ef22911a5bb350816f39ae9b437b6a82d1f947141f4fe2d014efcf766781886988a0d2ee54a3c5b88f02de9cd2401f3173d3eb6d', false, 1, 'it answered 503 Service Unavailable', '2027-01-02 19:31:06.022745+00', 'admin', '2027-01-02 19:31:05.011704+00');
INSERT INTO public.findings VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 'f407cd0c-d8ab-026a-4afa-e487e6094d46', 'e4bf84f4-60f5-f513-03fa-058c784b59e3', true, '2027-01-02 19:31:05.379056+00', false, NULL, NULL);
INSERT INTO public.findings VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 'b76a3b79-93d8-7838-e2cd-766474f91eb8', 'c7579f34-908b-fbee-e6d3-4caac169611f', true, '2027-01-02 19:31:05.379056+00', false, 'admin', '2027-01-02 19:31:05.386228+00');
INSERT INTO public.heads VALUES ('7dafae56-cf3d-4a64-b810-1902b0075b85', '01a2d7e2-5b0e-7269-a140-7219cdd00a19', NULL, 0, 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', NULL, NULL, NULL, NULL, 0, NULL);
INSERT INTO public.intents VALUES ('01a2d7e2-5b91-7455-8601-ac7873ef4529', '01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', '01a2d7e2-5b5a-7185-8530-13f5ccd0b979', '\x0100000002f9a7debc214ca8f46bfb19fbf983d1e950ace07a7c34f6e9ec078557c71d856cc6a3bc1d915ca6826048a22b2445ad5fa625b7083ee337fffbca7c5024ffdef37ffc5fa93b8a81b38bf13ee3a7df440d77138a89350d2f6178b08a18e54a9a8d95a90843c5b255aeb56b32f13c3f7bd7662af70869ba09e42774282106ae8e0cd9c7191557ffbeccc23c60a5d645ec251f1cf2bcfc4750189b15fbd2c21336728752b908e7aba4214b6c52793cdbdf237e736af8ab024b7d1197855164b1353c72f593e320932b4b20e7572b69a2cb3af30a9dc9877784bab7a66e9013fbee58e70adae6fd5d18877660d3dc11d010d5bc94f29241a04f3c3e02e1366b3a1d781ce565a3afff257e1bd5ba1b0cc8a5181b69936592c500cdc0d104e6c0b24fa8c2787ff33069b748fe4ed71b0a5024c4ae0d4ac671b03280457eb19efe0237d01dd641530231ecedf56b972ac7f9497bfb3a2b2395196aed153262c1588e8f407e2050ae1e3d15913e5e479a039685cff6992b8c74fa25b4610c1134a69c4d044d40e4e89185265b08caadab9a92aaf37010e96e4283fe357a0740875d6924e0dd70869bb078976f332e61cab8054b663bda2c67ef69b19ee5d110d27442d0b1a0a803b07001449d6714884e53c790589141d5be9227f0ee5b92467d6991b092555e3d95160aa63b8906b289bf226f73bd3327ae4e78458786cc6f9d9c173988ab0392ddaba5fc401191f295f8e076c16960750d5b68b4708e956d522098e47a4c392c82445d213cdb382ddd4f53f24266e1152787e1f0206821fa3710e1523f35e86faf84b295c039fde73f06ed8f60833d7dda782c304b12bafe91433b353a4a6c3364c294f5ca7f64f31071e111ca660fa3ddf31b94ba1aba6f9fa2a2cf17b3e5a805603e6c1d136d4b57583a70f8130d410a541fc6f4a8aadd4760a4e8915e834d589a5971d6a20bd870979874e6ef0bbabb646dda34dbb82fb0affdc8daa065a7d7c0c4fbf80b8a23d5dc0c934fcc728ccb2d229fc0922ef691712310e2fec46145fc15af250a3890fe184dce70b2fece6a6b7700c955e81114b5d13422889dc4c7d79a4f47ce020847454ff0053b1a10055d51c92f78485c3b80dbcbe4005e15ee4c547878824fa77d4064bf2ac9ad58032f19c96a4ea3874194810fc44a81f38da51e56e801d9b2fbc007fb959d7830736d20a003');
INSERT INTO public.keys VALUES (1, 'hash', '\x0100000000ad5a5ab8dab32701e70f643596a9ed2eea9640edb97c12bfc2df048aaf83fbb44b5b0bae4022afee4ce6eac767da36ce96e3230eac53f23de4a60a38');
INSERT INTO public.keys VALUES (2, 'seal', '\x01000000008b6abd3478b24a2bb31e5001bef2ac81f416178dd8b02a194ecf5ea91125e2242fae948f18324340a130a43013050a19e33615225727227f0d9ae34e');
INSERT INTO public.outbox VALUES ('01a2d7e2-5927-72e5-8483-3e96979ba5cc', '01a2d7e2-58b4-75e6-86a9-b3c3bce9b046', 'plan.waiting 01a2d7e2-58c7-718d-9996-2ff5f52f1cc0', '\x010000000245fa2811b794380777fa3b25a44353426f62471f5b8964dad43a1c6c9cff7722a0cbb6ef8f5ccf603f821bb8546dba0fbf906eebcb95a902af09e4a4ddf867e0ce5d1c8937f6904225a7c056aa53555216bdd7c8d04016f8df5e308cb71cb1d5a1fd4dc7f5363977ac76a8b174223037cdacc2980683a09ac8fc549e8d51d387426d190f14006e68941a9246352e6b57c71a57e1bc82dbf41a704d7a9d9b863cf72a4efd1f44d9c302b73b00af5752c58e5dccd424786ce100a60b6b0dcddd116624d60fddc5aed8e18fda0556b410bb6949e64d65fa0f145660296227de85a4c30761ba9ebe17d1ef79dadd82fe441916dd01893a2b79920e544f585c7e2a949a88dded5dfe61633880e895def5551a3b5fc7f820692140ee44674590dd', '2027-01-02 19:31:05.127248+00');
INSERT INTO public.plans VALUES ('01a2d7e2-5677-70d6-97e8-193fdff90481', '01a2d7e2-561c-70c7-88df-68ced1e389ae', 'ready', 1, '\xcaaca49d7b84df8347f9b14b6d9b284008bfd0686279c7361aabbd880a13244a', '\x0100000002e3800dcdf9243e505de638db7e59a8dc5529455ca906dd37574d57720e6e8f17ba0b7fb9bab9641eaacab8f3b465ea01b67edc3b09106d26ed0a29d7ba2017d53b1a0d170e85edb98653a96e38e1b09b7a4618c22a58c33a7f2b999b5e', '\x010000000232597d2c93f4298e1351d447f5f2e33d9eec31487b3276bc3c8d4488a089caf032cbaf71246eb51214835286bc2b7157453ecca48ae9f0091cd5b733a0cb3180f7365c1305ad619d258365f5ba253329bedaf60e311b2d3b325007f258c809397617a4bfcad35827b8b747be64d546aad09557033e8698c308ddd1352536ad75e1382b129c08922f22e9b3568941a228e9902026d45e6299fb953073786eb067b6fdd003252d534e45991f625fc37755aaebd134467caf15a484a231bb672eb3e45f101cd4e340d06fe697b5f7c4c436eff04e2feffccb9c5838eca11ff3ed05801a99c1a4af7f7501fb25e9cb4c546142e6f0ded30f46c158080c5a69d0d36ed4c7bb5c24b339707c9b48725bae7f97f67eeb8fcc227da30d66987ac8879c0ae02a6cc296d88054b501bdf240b732095c93704e22d1a563cf9a453e2d08cb02dcd73525b22918ecb079fb42940e5bf96481039ca94a5a847837db58afee46dbea8f388a0ff146b292551e1b92b1432763342e1e76b5aa7ce520bce1961def20fd3f6c26a11b7b35733f62e05c1e12770cf268c43a0ffc4829c26c35684648282a727fa2490c4b3ea71173a114b1a41a3601b06a5821537ad8abe1a81eae98794b0c01a1c91413cad9f8669e9b92d2a2e2a8c372c74860f44caef6efd74e5f1a2d3cc47440bd74680bb27cf7ca776f5a9bf52999278eda29208645418e07b101aed2439159727d7089dd4f3a0f5277bb3d41cbc7657639ff11e7583927b435a98b3169fcdc9aef630fd83e114019940f68a321ead6131f36bacef6406ef55964597313f81d38adc82c0fbdd747c89820911cb5bc5ace3b47f81ddd0de84f5ffdfc5faac5a995ce7b84fc376515f96162bd2ede0669cf08e2b0fcb0e4fa63d6ada38a3afb7863fe040fba29da03584b0ea5e68c7679fbc1ae5c79aabef2074e2582466ba4011bf6b926838bc835b66f7d833eb0fe3258697cdafdf32eaa3b0ac36ba2eb6de06bc60c33b7a30844f39dfcfcb5f4ff786b0895cbc6ac1f89a7f42801841c92072dcbfbc39cf5f6b1a918898d12a68116f48ed8ac74bd169681336333911b66a67dd25632819a62b0431bf70e92551413d4a9720e1f9be7eea6b89e90f51c768ba4f632747801b97e3add8241b1b5a22838c1dbe2db164d902ecc38a037a00a21d5d86f48cddf4c2eaab1dc75bd48b193f6d8eb04269ba44a9e858e774b0a4d9b06e143bcfbff96240b3334134665afc7c86bcd24edda7699ed09b779e5318c225c48491c7f5abcce81b2df8799f9c50f0e3e961e8096c3fd63900be535dd3b04506e14c5cfdfe96401bfc6a6b4f8f3256eeb9f0dcb08219171f8a2d45a26e8df00b5b11039270af9c9926146171d0e8892ca7a289af03f174c0bc848660a0b0b02bdf6f36c88764ca97f81ac0d040b98d4db1af8deaeb38f5cdfc8ea56d8b0e7004679982cad1823425d2d32c5738d5edc16021b4e0687b03c1a5adf9bac5ac76153ab7a3ad8bfb24ce141d240d1fe325a966e53893be70e59138911fce81e82efc563e88a6980497aa110e03e0a39ef225ffd9f7f689ffdc524904a10ea3e84ddb0cc600b8228de09e954bc8ab0f73d5542c4059ac1da018064021b12ca09e659815ba147d2fc0c759afa03a9f0f8904438725c339c8749b48cf4378344f02ffd45b7391e418d4b6a6232d1aed4d327c7bbb0eba6a985e0ed7cf0ec69c84234f5897949dfc3c7597c1b9c25a879588862fcc3e374484787ad6a3c4cd56d34d7da82d16076b9f9152759206c4faea8bd74c5f25f41e594d0cb95c04f30561b5cd81cedf345b6c25c643400ffc1496c57f88cc0fac6c1b6e0b54b827feb3b0e29918d1729fc27ba1161e011e086d4b8d08e7e035a7cd3c5f779745f8bd98ba279889ed693576ec40dc6e0cb05bcc5935cd4bb3239a0e6d6037de7c81bd3042530a3de474f9882c1722522019dd5364fc77fd20ff23226c16a7a4a809711da040f416ad19d0c2343c30c5d89e475736341787de46536baab50220f30300f6db757f23cc5538805209b7ad5a011e30c3be9afb39f07c3d848b36b7daf110b96992dcf729a9b852f15404b8e5aa424a6e4068ac5c7c4bd1265bc4011ceede7df634856eb51f2a29a5d7038a425aadb51d47db94f4e857349bc9f6da0fc346eb445ba2677c1377de9e391f846a16b4d1bade356ec320b55efcd0e2532dc9f4cafe639ec83d004c7493fb8481a0aa9cc46ccf50a87191a374ad13a0f44f7b56b5b7027c1b8f9cb169d31a81338c8f93ad6d90753b2b7f5b6aa2901c211d1f7015033d9d09145c9c1fe8c6f5cfb5746a643119e0c77482261843922264c2da66c25a379fce83f9f37e34bcf627d6dd8b1b3ee6493bb191b25e433587abaa45c8637a1c8d56e95ec4e8db801f2b864ee33b666d167d88f94f78e11b7a5f85439304c904eb940fa0eb78fbd3b3877c138dcc249c23b5de5ac5bdcf9c659f0ee99fab8760e15e5fc034a6d5101d3cf8fdcfa999e0f9922f967bb4ae68ef1de3f61908ac41c523cda1e6f0ca2baa6e247ec1ebbead1beed436d531db65ea35bcebc8a6ae1432dd841e349496c4f4793e3f185c1ebd2ef8551c57af47d31a1b7f1647eedc7335b1c0ed2dd1da6ce85b5b939cb528e0163ae1b484814068027f971ce1ffdfab6168136cbabf2eb865bf02016611758861e27b770d0513f215e27f779cee9cf730087b96be76f1a001070174ba7be6f70d6ce6b78feea028a256be1650db00fc47af1539cc56379de4bb5d106068d984b73c5f10d682786fa4ecd43942460dc33a8e29562f1bfa45c4ec90a7988e7a0c815099fcdafffab8451ef00b6798cb11bd6bfc1e6b89e1d54989bf2d0f33aaea481ae5e6241a000957fa4f567c2d87c39547d9fd8bb26acdd8e99f32467bffc51cc344c0cf19c33ddef544836a0e1d28e1dfc07884efda76ac66343865b42fe3c21f50cc1ad0a50052032d9dd5bd6d3d3abbe96ac8baebf4a31bbe14634be5afacf613241a6a70d0427ae7b4a42bd610f1870e1143304cd1386411c62a024477aa860f74c7d13bb25764047378a7f58997c6d0847bf030e86ead004c1062d20e4cfc3fa6cd05e0dace7f4b71aefc8c822416c9e782f94d968a5d494071d417e57f2e2f1f87789bdb848a5ab2815c3efe6e7be9eedb98525c4f259a3b34acb7bff1afb0760ee8c7d90a7193bd41a64d60e0782325d3088b4813f74b54a0ea40623e4e4296c1f023b7a3719f2321418ccf64c132a8b82f189ffa685e3dd1675134a527a86f6e830c8f474e12516d7fcf17c2e5bfee6269c1dc8a62d3bd2216fe1a4343dcb50d5c73cce2c829472b88acb535f498a04798acb6cb6de156530d4f714d012ed53d03cf89e82c06f9c3856d8603efd93084f5714b5c0f7b270cc09dc232b3cc4c576647f83745dddd08a292d0b7e7b6ce714624d59bc2e17f63ee95a62c386252f0286c2420b565e417332db959423a5efd18f8f242b3da86cdd2499531336b590a66bfe8249cc2306b11ec925ad68f6048b95a5c47454ab276ef818c8f9652a626d933f1f79b3b12ae27f7bddc3eca11f3f12c27fd10ad470d4c322d4cab88b58c5e7415945ce521da2e9', '\x0100000002c720d5e225887a62c7e6436228efcf4a167fb879e745543cc05ffb9951aba5e2c656038b8da7d00f3493d91157ef83c2b9806c499de4ffae1b5d891dc9157b27bce7752123592e3226c8e35daf638a2d93c90b358a610cc9178bab0561c6418adca046641ad528c959dd2c3f82dd5a6e9113353b14f50ee25a6a2b4855489301a31ac1d6a575262dc87a03a77c39c490ad1f33979697a2a38c0ad0281555d134258f4f0ef7f49ee23b58b253793f2a31167afc1b4c7523adcef867bcc547f590f831885f6816011636a724adca5deda859ea908696173dd93937aceebd7f9c92361d4663c6ecb68a222eb99fb7a099723be62a6de1957967305807a23c0e2b2622d737aad0e06a4cb23052a6e61f9551d148fc6ba853373e6754504f538137acd7c10f2d1b46851f43b7c81b6201e326032eb5b0ca87dc011748a5ef7089f9e6263cb8e9672631a941f4cf8d348ff5b553dc423c01ccdd50795fdfb4a0bf637416d19fc010bf09bf565a4aa66310e599727a83165df1a5f2ef98ad531d44d58a6e1cbbf1a5924e41d729', true, 0, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:04.439616+00', '2027-01-02 19:31:04.551468+00');
INSERT INTO public.plans VALUES ('01a2d7e2-57f6-72ea-8d59-0a6b092899b2', '01a2d7e2-561c-70c7-88df-68ced1e389ae', 'ready', 1, '\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f', '\x01000000025b7eaef8a867c7d36ff0be3be3bfda9ba76730717476f1742aa9026b4eae7aa888e3fe7c327848442afaaef5f15f39435dbdc536e16be62e37300f17a20990e594042fe25c38abd5311aca4dd7e4f5f104d28d090f05f06f03832b5758', '\x0100000002ad2a519fad8df19b7ad3e66be952c8ebd78e127114e6c1b9276a3f0904a2860e45d38c354d06b7dd0a8b0722fac9ca697066eae6336d44e6607327ce0a55269b81c80bab3ea7c04fada38296116082d48fd4b725bde4a28ddf0dce5ca533fdd9bb51fb2f330ae3004a1395b8999cece6424ed17e6de1420e1cd50c6cc5448beeb3265b9df336b98894637e184cf8011e5025be1c2150ec015c442e65dc783dc27441b63cdaeb5761fc8b3acb4a782ef9a98aad005c825d88dcd36ea4827687acd14c14236a4118bd83c03366ce1f070f5f030b7f3a413bf944b3f5b7040724779ac0c8de6b936e53f565c2d419ebc109e60999c8d5f44548a138ac3d40a4f12c8ef956950dec85bf16021b0f8a5e716c01b8c46d62dfbb7e1ac5616136602d6a2ced5ee9487c97fcac1ff164811c9cdd5ac33916f964fac3207a3776c83052734ff4fdd27e363f84444a0a99f26a89dfc823ed9a75abe8dae461266595946f88f857c4b8b755d5581e828523b7280e2389ee81f863607c1bb5c9a4e4434dc454ecf0223e98740483776d86783ef71ef59f0d4d181756eb5b7ff06c555d45473ec9f33a069947f91d527ae3ab6fa63da50e2267e4bde5804ecc04774ef86c2e3b30957128338a1278f3fb0073943b4f92d1013e1bb93783022552e56554c8fa10be6a0a09c47e77208583f3dd3579748e6ecddbdadf06e936823f9a2bc8fd2337cfe1da562eff3188ceb7fc4a8fa51b3c84ed127855e91bdf7291d9469452130a9925b90acd535f8a9c930c9f8a0eef7721da068ffa409454475db4ae64a5a2df37066941a891d2d26cb73035dc30868e04acb1c517643df9ef189f6714ed9c7587bfa30181cdc4c59e4475de9aaf74d3c16e2cb0e3387825bc1a001a380f2c61ac79c3f65c51b4e1b61967a37e99a55624c8cb54b7efb62a835371fdaa0ea549eb5ca0b68a8784e2913684b9cf97fa5433f3ac5026f8cf3365c67495d95762652ea16bd2409b1bfb41b48cd316aece0985e05cb7ddff627884719e687b402f97ce963af2d5e24c8c161b022d6c71e7df0631266ef612220f0c57cb9f97e023926075aa709b37ac57b7f3639f8770c50180663efc1dfe4e9857a3be69484a0550d6de17780c5390c3be4757ec96bcf721a8d53e941fa9adb3be71a633b1cfd855de63dc6d7ed3f8154bbbd41893b6635948ca355b4455142cbc0937c3d9dff0c319144135560d198226d0274b841d72f8b1bc7bfbb3cd1df9baa2182984bd17583c5425e57bd9375dc9a1d81a615d39876e4784615f507d5f41fa1ffc925954bd9be4ac3a1c636b0a0773d410ae1125bc0ded14f7801de7d56c04c84b6b6058ff9139b34219f5e0217f78dfdf22aa205fc9f043a643d8d7dda0d631bb67fad30ac31d4a2df7cfccaa4790d195367d7262d30c20a6de7b4a015f4ec61017d1248f6fd2effe8d55384ef686b4a531eeb81ffc585b6dd382927f9889aa17aa12a54a9471f8c41474cce452232719508eb1b31e4da2428e37efb97fe1f5de7f35fcd6e32aa016270c1ec9e31d91a9f5c7109ee3e42393bd580359cb59bf819f2db7414a36bbf8359f873caa0d28879dad40a15a2f7ae8c4b159476ee0a4cf776792045e3b5363586916eca0992c6a79db68e546ad1dbb8a5f230839af04ccbf1ed8b64595f7369a8e917a6967864e2e6e60af3e9ba112bba4aa3cbe6bd781e033c4b43b1cbb13d24c31c03849eba38b4f6be6ccc70e3bc63ba906fed17f72ae365536e1884ef09727068fba20cc7b4bea39bc9262fc8b7be5357e898ea2c4f4ce75248c', '\x01000000028be2e84426f0b1cc97981a75ba1b58590ada79aa2e40e9c7bab18da8d798fd0f0022ee77023f46228dbffada113af05f131e1dbe27b0456ccd25556e933a1f3beb848fbc0d25e1915f8f1e2d33', true, 8, 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb', NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:04.822546+00', '2027-01-02 19:31:04.889083+00');
INSERT INTO public.plans VALUES ('01a2d7e2-596f-7475-a83a-8d0daa7ddd40', '01a2d7e2-5964-7720-b672-2a086b0c438c', 'ready', 1, '\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb', '\x0100000002b8f8afcc3153dca1ebd9adbc079f70bab2216f72ab62a3a162c40a8f3864d90e21d912c7cf032c8c62da7412a27a8b721b6785b8f0aa4a1355d1ba084f1c8e0ccb4433f76ba024975d1c9e5148713c543bcf09d8cccca80debe98f32a1', '\x01000000020de352757a76304bb5f7e58f96504f8602dcc7d554d110b5a0ea9ba9cfe7a1f7e5d41659ae910849b04bc108120238dca96d182e09143d900f0ffe001771423c61daef848353cec0885fc70d7079874c8926b6879046041a56100c723407f8b54561448d0fabfaee634d8f26f1fac5c16839a52ed22613cecc11a6dd7e0acf6fa39e36033c8fbac36899fc7711237b43bb95276fd3ee8f6292dc25895ffa600708ca5055b5e6707fd8fe70697135ef1bf61086891de4a8d06923d58ab746d5e0b95d11804ec52f8876274e6a4c99f0cc0f8997c65e4d1cf64c8e93bcdf1a9207d031e9308f1cab74363639e5faf29f44974b310642eb23b02e9b1a540bd7b88e36101ee6ef0744d0b65f7b2f378f437b6daf3da6ff747f5569787e311d86de74958b80c9d0193620c85748b2ee6ebf8964769ddf31c516ba110e8504eeef70bdb7d8b3eea7c6afb28ac397fb15d944858b98e96405d34e95129082d3b8ccb9abadf104c932f92a8025d167a4cfd66ed0041dd854665deab49f7dc54afa63051a3e33bf27e0fd871eed4d8067a08b7e0d8e6af8da60fe63fd78a7c9334e0e24fb5ef00804ff6dc9575eee8d93a33f4151c6fd15ecd8ac875ae4d02900e06ae97426565503c09651e3ed68a8c997d3631c387c35ccc02ac73f4d9183e6c0453f36f95066c43321821937b58389c7bd4c4ce8e45419c06c1f92446194eb7b15ec463088d4e0985f24ed239a53762c8f7e57e5d20f38ccc0bfcddf0716f18c7c28dc796f866fdddc6b00f6d7a99d23c3475d25be4cd2383d28a34cc6ced7d14f746a8b073359613e8436ba459bb93c5a9b6731e1922e05a72ee0ad1608405fe27534195ff5d3ae7d2f1b52bd8d06b7475e3d4b291a325b6783c1a57f304b6a23fc293916adb6635d99ebd4fe4dc376696d444fb1f38f2919b749edfda783a0aaf5a4b7975a117e03766c380319b758dcec7e370fe62f2d72f0978bc5a4d0d2739029d8fd29c2ce15d8a045d8248e6a46ffb2a0b5a9311758fca1ab68b10ca37bae27828fd76e5ed7e510a1fd22d2bcf82bf7909e54ea40f665b0163f414554e6bcd44fd30a63e65d80420df6704fc2736ca68f6ed53a1ed5ed452baba91276920c74cdc861acdd676f7be72f6891e32a872f5b08b0ed53013afd5fce79d243e39586213e82befd0476f76335e5fdd5c3e95fe0e1aba22d0a455c56a3a4d305763a2fdbb2cfa7c8d1ae2a7db44be039fcbcf5d682937ac35c31c858092bf8b4525c0d1364de682fc7e6c52c17e795df7cd669735b0ae7b2d6c00d997b500c5ebbdaff0997b56a3c3b3ec0e9a27df8e8e143611f8583d28c800a50fe81300c7bce3d4d9beac188e9b294f05c7ccfa0105a6489b8276808fc23528293c1832c641603c7da79eb0b964a8b31e1fb1a64cd82e2e484c8b349a2c65c10b098e449243830fc', '\x01000000024b5f6a1041ad4a73c9c5b2a57c14daf58b13f9997b5e92f2afe13c984326efda9cc46b831b1c2c23b5db12bc6de155371979c92f48b57d3b0d2a4227109274deb5230ff75fe07236dbed0554743e69bcb7211d1feabef22200e723ed6810eef3b467ee93b368bccc259a8070acae3e0b6e5d1f0517e2d45d71ad5c3ad769eb0897', true, 0, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:05.199562+00', '2027-01-02 19:31:05.236769+00');
INSERT INTO public.plans VALUES ('01a2d7e2-58c7-718d-9996-2ff5f52f1cc0', '01a2d7e2-561c-70c7-88df-68ced1e389ae', 'ready', 1, '\x0428f15a5f9550e970e32d9cba55a8467c08c298058e30287fc61bb9c04ee7f5', '\x01000000028cf4a874ded4b86270b1faf75bf361cd92626d1041d1189d043e325185f7f2608f0ac181eceedfda2ffd1e255454a613e4c9f158e88f0ed9574dac3bf885b92269e1e9dc5ad3924cba357e84de5e2a01f4cfc59dff60fbb8c8667ce3f4', '\x01000000026720dcf46d7ea7971d8c1ccc83732137e71a4a7f894bb9d6e3e3bdd8a248677dbfae877190d6df3e51b7fe69fbec70bf54f291677bd5bdd751b90a5eb4018be1a56e4a9a03cbb6d62d2b6dedb4be69cc7965f3bd3af2943ba464bf6b315021cd9cda4cc0ce929815cb40668178f0aacc2ba241d80eaeecea9494053b3d14eef83ec1d5ee96ced0685c7213cd02d39d887659778f5b883bece28655a0986112786f9a58e58a8f4dea45058d86179805e6708c5c927776351e1826cb224406151c647ca5d40d04c59a34e7d9e95d1f2b6a81870fe28dbe57dab929ec9d07666170231e1aa04fe53982ddc48a50d3cfc83eb9b64655e84e8b022b6e89c6511c8a7be0934ed231d0fb8b851779cc3d153b60b715bec0d3cc55afc41fc338c45a882a8d482d59dc7efae1662ecb82a917fba0b2abb1d298d7ab850d9955a4c2f832fee4438551b23dbce22b9aeee819e5f69f865c471053e76292f98f5c7b6bc3d46bcf4c46156adb01013ba03531010780db6f21a86a29c0422b0dabb999a26a4ab096ac4e19e9eae51ff2e4ac779e68a06e06eca550e367d2e96e6eea3c2f56d77cf2e2d804dbe9c73d8d19588fd1543ef1c69e4c400a058cf181dd424bc99f67f845741cba13d653856b18428d8cda44d978e5d412838255d22ab201ace6cf30a030ba99219df564c6c0dfa5ab81bbc489170bdbeb13fe32464327303dcba6d6fa1414c39b4a86d42235e5963cc965ddb86dd35ab76e3183f9cb0a4e91b7285491917d296a6ac25d80baeb7e30d9b46ab5ee6108b9888bbd5b6328f3682650182b78d37d98f065ba47aa31b75c327038ec952a03ad8c1f0346ff895dfdb2ce5f76688527a55ed6b1b763eec408fe73d13bb986a01f1cb42fd7ec8a7c0c864f26b2e649d879f825dba548278f6ac191e19c21355b54cb9034f2942f7e8234ee35fd7f81df136e73f4662c8b9fbd075121fa543aaa028d2e6c7e228157d49398704e3dddf15c0b2056ade72a633de3e9e59c30c8d67b0df4529c28717335a09e24a846f5f0418ecb24c3c20edcdc330d855f5162cfa89f6f7e7ef48daa4faf1dce74e28d99ef9ee16c81e37c360e7a722dd2fb14751f3ed95dbebaad5f2893b784c0215628f85d67645445c59c98484e7127aaf866b934d0e8196e33776dbebc35ee4fd5f5de3f87de8caf0828e780088b138db2bbeb97db37b318557663fbe3b3552b420493130f4c184520e2c19b0e019f27e2bef1bc8eb09a76ceca84bbd46a77c7f468a8ad8a322f1c2a1e5ae08ba1080eff5cdebf44a06e0f48be09cb461a050bf81d1a5874d17d2ed713b0700873f54d9d4360d5263df279b9e1407086db623af4c3145654d2d77e5b573f832783faa32a57d33fd24b362abc91bb3a58aaab801ce1330712f16798d4d3b9611e7135772846ee7a7e38222c5dd281ee23d076eb0d3f254e775911ceaade451a696e5573a667e74792b13cf79de6b00922116e1b2bc774ef72f58b51bd2f02db5854874a4dc7e04405029a06ae4d9cb211ea97e23084a3fc98115d912b57503f5b22b748ff204633545c88175eb133685edf88e9442860a674c6564e2a98d00bff76336b5b69aa8fd6d0f21bced4d1c5e3f6a26807380137d64154111b32e1302d6f6ec14e59af92873ac292e0a6ea32c06b520358500425fbdb4c34e040ec3cc0cc424dd210feef48830ed9b2bc05f3695159b119c2c264cef8ca534817467fedf409c61ff44c96e2debf472fb26d7e432db0c25ae4546708aa210faefc81bea94a57542cdc5c9c5914f208f3fcdf0b', '\x0100000002d2f21bf7acef7afdfbe7442f76f7d79d06eba3fbb5163d1f8a6fff728ba8956d698c6bf32282de1a96bed344953b0691faae75149dd86e40fdc931662141c722839427ecfde8cbe7aa5f98b55721d5cd2c19c20a9da13721e36d9ab0e30c224794ed32edf6c96761bd435b2a4cb12737a4b9a4ab995a', true, 10, NULL, NULL, NULL, NULL, NULL, false, 1, '\x010000000252cd016ec369e4dd51936ca05d49fba5f8d170a6a41b94e1700e25d97e083f823808cc171af9fdda49c14f94aee557e6e0b21e0bed0f87510804efe8dd076e097cf3ddfc77f2b9d65e4126e3721c42fe397149143cc1', false, '01a2d7e2-55fe-746d-bc9f-a3fb21e81ed1', 'planner', NULL, '2027-01-02 19:31:05.031222+00', '2027-01-02 19:31:05.09307+00');
INSERT INTO public.plans VALUES ('01a2d7e2-5aa3-7466-8f7f-16117e58f139', '01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 'ready', 1, '\x1d4540a1233ea56e24d2019dfd505ca4ffd4c6d7eaea5166fc99d80c78b82d1b', '\x0100000002318228ce49656f1d18cb577fade3acba868406cc0829e56732dbbcade03b416256466035f9aba975d8a9ad2e83f965d1006e12659050614ae8c99b276e1a4ea0c09486d752d90584990bfbe4af811f4d296bd1b7468d1d74f15200a9ca', '\x0100000002df089743b28eafe6982687cb998ba24eb39259b9521cf6001707a78616bb345bdffc5912ac25c1f6e7b4104546c328de6460f3afd72a7b46ea8a16a9da76e54fa8e7f46a215847e437ee8b9bf7fd8364fd571d35a798283a34c955bd096572bccee3fdfaea15f8ec51ffc732cd17728e6d8e3c1e1ee254da13c40f84e1751776f3a196729c1ef83ed52a97a4259d184ada9a3eecf90d495d771d1f06430f818aa1d70c2389a58cd0db0ee2bab2e7f60fa576beb277a9573a8e9f99ea6b4d5931a6c948ac69782aa191d3f82de4961faa6dc2fa7e463afaca50b7e2a61812bef6d7823cc7dda667bb0ad8de7f2c3c9652e929105ca8aa77d3c6fe4203d9a3844552184800f9298a5fc56e5844c26a8b61d6130b41ba8b6c60db60d80de80a9585bb1b8773d957d2c953e0f693e1d0e1d388cdcc8728c3ffc1610094a63cb9607f7a01e918f66588ed64e29d354f4eefa15858f6ea0b19de7a5bcc7029d8b14e98844d0c575668106e6fe6f4ea35bc0de32989c5ebfcbaa745689fa1ccc2136c2af9582562a682334ca6af576dd255953b2cac780b2c98f8a4d86a75c55723fd88b3b533b4ad19c9deeb3f9e1b82d696f78bacdaf6fbb6452608ab9ebce3dd51027b7d1cfe3302c9ae8193e32c4a2655e8879da32e7e1fd92b5b687985e191f128193f1614e9829b4af596087155bcbcca06b25f69058d147b42d1d43122d8d4f2e5789517bb20ec04dd57b8a417bfd8ef5425d18f0dc0074664b51bb0926106c22e0af426eba46237ed94e5e792018a9cd5be46bce2b69bcc7a999efba037c5c18bb73b4c026d56467bef990bc1bfe8e7c08db80e3d03f98f8c12085fc3b490979aa4fb3b4edbd05bde34d14de113411b178d86c4121f7e2a0a85c0106967006a4c7b4fc7564e79888518231cc96b60d7645c49c2c797d17cf75c703e6a34495d850af1b5aeeedcadb1096338c512cff3627f3f504c739e1b923857d45450675caf4335e05dd4e614e4bf74985eb1b39d9788a821e5af32a05ddbb30371ba3224ffb74d4ea03dccbf4b556b967eb90f5d59a33cd7aa76e303329c586529e32d2a247548488f67f28eec79e8eaf9d2551dc9d3e3d75f7a96b8fc64ce44750bec2fed5463e3595e0958501643b2da6907fa7f2c1f140ec35010c85b06f583d0d5734e3b5e8eb397b018118613ec4be937b8a952cd597e5da691369dfbd098e11b7eaa860f28fa94b4e7b60e9c576732bf45a3c1ec2a16450ce381d82c69a08dd590c1c1a5bde68a6e23261238a4e631dc1a93be43458a0f9e14', '\x010000000215466518ec4c06ea4910fed7414721c6d37b455f27e4796c6d6a7e12cd68062a1220eb6e193e8601778ab230cc38223e477aae61619eea10266f8b6e039f1b391b30b49313a1f97aa3449353de1c8e4d48', true, 2, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:05.50748+00', '2027-01-02 19:31:05.538116+00');
INSERT INTO public.plans VALUES ('01a2d7e2-5b00-74c8-bb4d-8f3974042cd9', '01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 'failed', 1, '\x2aaac820d3e65a73b48f89b0f0757b5b9ba2e915ec6c35d459e15784e5dbd74f', '\x0100000002cb42a52d452cd2e00f9c5f4a59be675fc274a32cfda7861537f32e7a9345d7d412b38209b23c1297e5b3d90b6a9a59fb39033a15a08fe3c7098009d9c7702e717f7af932282d04e2fe628315947f9eff09c54b7fdbc7e2fe51720dd9a4', '\x0100000002362cbe5f36847f3469a834bde8a953e2001f041290e4454510e14b76f4552eead3f8e2eabe92046675cd3fe9fb41e71494942b48ff03312611c8be23dfdc0a7a59ee37aad4f447799087e7838dafa693c272f022d0949dc9f71af5fe442cd5c639914f39203eea21b008892e81317e99abbe1b251be0b22a1bd427e05ff3bda5c7f657950ebd91a008474307583e66569da5ddfef766f0e7869588c4c5874af4cfb8', '\x0100000002932f288aaac3197ede9333786a617b8769b32c203a2ac7623c84d2874c', false, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:05.60081+00', '2027-01-02 19:31:05.610684+00');
INSERT INTO public.plans VALUES ('01a2d7e2-5a34-719f-8ebf-ec76b6c14b6e', '01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 'ready', 1, '\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36', '\x010000000268fd9badce6dfd260e29f13289d2ef66a5e3323e04ac36717bb027f7dfa5a3d7f33e71649238ba0f1601e8f28e91bd87bd1e5b2bcfcdeadfd11a6b1785837118540d5569656f38394d5f1382a4fb0d75675bc871576dafa0b16f3e8351', '\x0100000002ab53c42a3eaa562ee4d5dbdc46a454333bb17b8e00a8d62a125eadc6251cbe434932bb5b2ab22a9a625630f9df4bfb77588fb8b0c1d72f44905627e9888892c1ca04bbb2d1b3bfde1cdc0c6a41c43d493430a4f87ee94aa561970158b04f4e241e82d8a2af430c4bb7d6797db155049ca76dc98ba0fdf600ad921f0725e9b47335ac0c6fd7840bff3e9ca2151fcf19bcae2436d30f694415b3443dcd42a3596372ddb78955f4642c25f1261da0eaf101795f13ab7ba687c55edddca3112a8f2ccfa77e67cfcd76a0a41987e2910678d54b26932154127816f407910200e905f6b9992f8442d4040bb2a4d2cb682bbb7fdc05b62076f74c6dafd270da565b7f59804a87f20b436667e5d31926874186e6ac7ab5eec7ce92fca3b199dbd542a8221ebf677d2cdfdfcae42e326506643673b0eaba09452f049d93ae1d2549f443a4fca8fba9eec288874411272982ef70bdc3cd1388175b093b15b6c03a10e44c23e12a233a2a8c7b10ab41a0585b5a3f232c8e68807a1ab5c570cc2c70663a84b2600bcbe56be63a5bbaa3821376b42923d25a5a014849ddcd0a18c55bb3caa18a36b083485bd13df6ff30d359fcdf7d929d492396d48f46e318f777b89540bed1b201cb19b88a8c9029d24684f2cc6f62aba11fbce8d6e0543e6e281c13b01bc2627ff9f46c5eed181113847a3019cad818100b03caba1f3db80e257d991f9874b44cbb3c552737267a6a72472b7a6217f18051b145c2ce3bb2ceeb38e992711e5e3cda2aa5b3ac99225de1f0e211cd89bdcaa105985c463d5a7fc039080d60a60602d92d43757dc03b4944389b3385d53a4252c36083911361a5e7b08e7697e7de1038dd88e592390c3ec74cf6744cbb7508c9658c0707cc5243dcc73e353b175c00d7fefd929bad2a167bb16e5b901124d0938a17e17584c4c73523952625cc2bb744a9f3f9947941028c46f761594b640adc86cac36899072f5e87ecbf61f6dd0a44f10cb5df94cd3fe14e31768e50183d9fe2fa7225f4412e8013315a2326756c76668e0e97fd743e66832fd89651bb7f966e420db9801854dba901ce75429b0376c3171bea922ed3c56a67e74025d8a2385b23759d189e58a417abf5a13dc6b48adcd9aba0c43b54aa3d3a29d30a628cdb381c20fdf5ba405ba12564016f88ed3a62bd443630889f53858fbd7b6a19e08035c21cd0a9908bc1f78063551e5d975299b2dd45d21a73b15d78ee668d740c2e4755a77c5913fc7449695bba7fb9653845358ec7392889cd9cbb04b205edaa88afc38145057d1654b2045caeb3fe2c02c3f04827c37922567e521749db383c2354d07f5461e58e9bb2ac07acf6e135fe1327f689c1ef9625ebc031da0f021c8c7f6f16a7d39a0d36688c8f83cfb25ee7c2b2fc4e6494ceceba7fa2e11b2375e16bf862cfb5fa045a5ff49ce32530eac8ceabf84bd0136918c242a3adc6b5390e1e66a9f790b0637da3249de143e0d38742be36b881fa7be26fcd87d405398003', '\x0100000002e0b45ee7ac9e8f35abb40927389aa61b3c8765fe40e85f9cfec9c41490a5a726cbda395e294b7f0d5c02147acc65665287d4f11df23090072c44a795857a110e8ca523cddd8ae6b67e866b48c0b32188677b71dcb5645203d99d9eabd64b2ec045a83f20b9bb0e02732dca4f76e93295b83ecc666fde316ffe907067fe6f6fd1097c2673', true, 0, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:05.396705+00', '2027-01-02 19:31:05.427752+00');
INSERT INTO public.plans VALUES ('01a2d7e2-5b34-744d-9e27-ec76779f17cf', '01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', 'ready', 1, '\xf899554bed03f9d52e32e67dc8708d8c7f76df7bd0676367fcf087c31bfafabd', '\x0100000002d73a7ff67d0676f8bccd282b5de0b8ebc1235fdb0bc580d1f7a52a53371c82df9d8ee9c7bb3c5025784d762d78704b703c3371a33b1192c5197c2fc23bb79d2f847a4ec6942bf21595c13f8b9238f451e63c08057826ac68077ad60829', '\x01000000023c1f747852ef2300b968d8d031635eb0f06b2b02551d90900c52c92ff006970fc71c496c89b4b9c5034710f94f4cd7ab0346536d7a6e171c2dac8c94e214307c5ac13310fa3ea14c7d70a4a05ffa308bfcb9f4e20a6039fc2e96e55736def50edddeeff25139ea57a8380271c9cf338d9914c27475b3670b122aa627f7fbcca87d3bd856d5c1a3afb9bb389c0c03b87c40376d46814d2b42b802d5e4d5f82148f885fcad05ada1cd2546d15af5ac1759a5d14526724f8a0f33e2ee18b73681e5b62ce26a99813ee29434ab3d427cc0ff55fcd012a8da42250f47397acc23cce3705153c8deadd6e041d539d6e6c58e9933a262291ad7e0a31822e2350403e281a34924ac94b5a0ff1d47b0979b81abb1341ca294c67c7d82199c5b23f3d05eee613056060b92f9fdb8f64cc742529f9331f24c2cadd7ab2af2608634f94228de1beb657c1a9405cb0d720b0b88d72b9da30ac50eb34e2584e77ed8b3aba1a0ccf016c30f1e6263ca13ebb389bcb04a8bd8059d2c3632910b56c0acb0df78ab9f808318676c2cb67ca0b24932b6beb94aba4c70dd58d34671b84146bd0262b4386ba0a46ac4e04f8e319f922c0f42ba1c558045cb4f587ebb3e1ec1be02a829ec8036c6586f3b6eef83961e69c63e1a9c0beecf7ffc2d1d9c662b0308d4be92c1a63dbb42eb11911b10f4a5fb7776a39c72f9317b0fdcb90faa0246a014f514f83976af5b50a65c9a14e13a84b4ba2e5b1254c35f51a1a480ad2adfa4bc6424e1a891b25f8b92a418fe390f4288a090bf9e38911b0a97803a7cc713a4cfc993b0a00d7de9f8a3b20c3713c8796ae977640a1fd4f239f86977f4a29ab9c54ed1282ca9a6883923f604505a62d915bfa8347402494b6bb97bc1c9ab179a2321fc8ccfe3c983af539ebffb21052d7cdcaef68d2ca23b2a7ff8cffdd6088b22b0522dee20f6fd4d07b6b1b54ce54133cd20df170b7c36a50e856fd8cd68e351326c33f3a34dbf08148a9904520478751c31c21ec9597d59117a6f4fc240a7c7c6dff06b2b1971da39143b8942b6ef52931393eafee067cf313f1b77dda5045828784b3ee2f7a90f37c1c7aa5a105460938493c58253b346f656d6276b3347ca31bbcc257e3051990409ada2c25c3f5ed9b4cdb6e4a0a4b233274a4b779130d04d720f32ecfeb48fee691ed4eea88654c5000d8841a271d7ce044e86eb4f56cb63fe42009ad577e727e608b0a922fd6c0578ab009fcce973cd5b45754f1038eefa24ef71443d001b9553be780d60e7f60ab38b705e4ae6de81e160bf5182efd460b0e2139207b4aa6758fad4224709f943870f22578beab61da8b03e80b99059d3f3434fea8914cbddf638d5bf97abca4be31d7c065cabf5ee0c6a54f2810a50afb69d480d345ab72aecdcaacaa0fb880fbcdc71a72d970efa0cc998773898a6279a0b773e4630fac2ec8eeee6c11df210299e66fd41b5c19979f1b0a52c284051f340b8bd3e07eedc9d6454dbf5927eaad035d849221db89f4350c56c5cd53a5dea97b39c33908d9c308bc0827a2d6fcee17433', '\x0100000002910f885bf78e05233b309007ac9e6b6539b72906f7091011cab031e177c7200d7b4cfe430abb396cec32047df2e7d91ecad4608f53384e46c5a437c5c73127c61b4d462e75cbecc9ac36f40a1cce199f5c0d4d58e6831f3b07d72f29b37ffc70752ebb9d3c2776ce6a3e8650bf242c466f5e2a0cf6e3561ed1a0533557719583ab3877f31c0c86b6037d4a145943aacb9920702eeff0393515db74ec41c79934a23ef098a81362402daa13aeeea0', true, 0, NULL, NULL, NULL, NULL, NULL, false, 0, NULL, false, '00000000-0000-0000-0000-000000000000', 'admin', NULL, '2027-01-02 19:31:05.652625+00', '2027-01-02 19:31:05.681284+00');
INSERT INTO public.policies VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'news', '\x01000000029cf3896a66b96cbb67c84550a4f45b33be4d1b64c98d21d48ef746fcf5e69bab771301a77fb66bc33c4fa644941e9784c1a3482ddd82885a5dbd83f4ed4810bb2d1a0a4247ba9eb8b214c87bed065bdb95541f11c884f6c08b0bd2d7be0a9ce1b4a61cc0939928fb5516a17b442c319c9ce9060ba39f5d9aa0fae6344f3f0fba8b2220d97d4117bc610a7f5840a1c9a39536eb2cc6c5a1532adbd7364a56b47f4cbc138e446a8dd12aeb77f866a4dc4aa11d8e9c8bfd733e8a50', '{main.warn}', 'admin', '2027-01-02 19:31:04.976002+00');
INSERT INTO public.snapshots VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 8, 'apply', '01a2d7e2-56f7-73e3-ae96-285e2c454dc5', NULL, '\xcaaca49d7b84df8347f9b14b6d9b284008bfd0686279c7361aabbd880a13244a', 'admin', '2027-01-02 19:31:04.804669+00');
INSERT INTO public.snapshots VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 10, 'apply', '01a2d7e2-5843-719b-9a76-b18962f35aa7', 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb', '\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f', 'admin', '2027-01-02 19:31:04.954318+00');
INSERT INTO public.snapshots VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 3, 'apply', '01a2d7e2-599e-76a3-b004-232f73fcae25', NULL, '\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb', 'admin', '2027-01-02 19:31:05.314175+00');
INSERT INTO public.snapshots VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 2, 'apply', '01a2d7e2-5a5e-71ff-a413-e5dafda8c354', NULL, '\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36', 'admin', '2027-01-02 19:31:05.494215+00');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 1, 9223372036854775807, false, '\x724118e6a4d21852bc73db82dd9c2295a5e907f6d291fef4e1dd531fe0e4035f', '{}', '\x01000000023dc559ea20a7e9d7729b91dd515777bc67ff4c3fa6f666af27afbf4d71a29cbdfb90ee9825b9863e4e6d9315fd7e17efcbe98a2766666f981032aa6aff23fedccc5a4891b19cd242a968fd114e7e405fccc35bc9d3d4d7f46ebaabd4c5999c8a66817cf0ce016442c1fb544118f1f0e0492f4a6755118ac529d3a0baec3ba3c135e84e50bebf60520005a8a9568f3ebca3eb65c474899b1846bee079540d2afb9ee6ec79e3379db34ccafaa233c4e1baff32debad3ee0c8670f2457df9101ff035fea27aff6d8f57bd3eca51488d330a84cec935115a2354490c1daa4049dbe51136284eda033d56d5064eeeafe721138ca94d661827a9c8a7fc63004c5cffb04ec84b125ded4cc6c0e66b4e9b331a97de1c67a3d193606fd98ee80f3410be129b418355e71bf66da031b15eba9a85d965493f6026e7323739a28c8b5eb8ef17f0da843278ea3b18a9eee723eeaa1a3a3edea3');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 2, 9223372036854775807, false, '\x24b1350f07b39eb96b86f0d9d4893638450c30010a89a191424d77fdd35c5ad4', '{-6569705940466468527}', '\x0100000002654451ff0c1671efcd378b19d6fb95c5b5071673735d2cb8713065566220f48312a4058bec1ea5f115da0a080374c51585cbdc620a559a54187dcb8cb9af3d1ae709802dc6a3fe805a7521de6e5c7a03012eb94c5702e8b4526195475fbcbb31dad37fd426ac2b849ca1538d167bf0838324cd636a8219692e1eb9cacc328e71fe2583f797f4098282675868dbc7064b426f42858f3b7e2d95c02e148183f70011705259acf1b5e3c083ffae2725f194afe6158c31464bfe01bfb3054459f2c119ff7fa4ffb507ebd5b0c0aed8d869f94a756cf5660295fcdab15c2a84e1fda358179781d7df2a12420a4a7b1ebe58152792054c05602839d8771f1009cb114646b1e17c5d16a5e78ee6e20f65545a5003185efe8f6175cc591708d06cf10b725675a3e4fb20aa4e72f5ca36efd465f179ff7f08334577639e44d34f16318d1427327d4a0fa293df9c24f34a3273b1fce08e7814570bc7ba48c3d67ab3a221e414130bcc34665464fe86affccd0a46280d355dbfb555c8cbf94024d2bdb6e3681122ba658fb41acf4b04aecf3d5914118e73ddb3feb583c5eb093ec0e4d06c367ea6363170f0ae9aa39f97c3e152a9046d590d96a7f37eceac7cd752c88554a40489c2e1b99302e4f7c3fc6adeb6e24ce9684412dd6355541b3132eeb4d61fdfc39b5b4115396c3d942c949944db5e8432af900de899d30c4be341df8d35dd12bece341066b05f0c03a3dac06aaa7aefd2636a826a5103061a9c51327da84878fff060f82a7034b63d7784e50235f8f533cdda5260ca4c29249da9edf7261df696fb91b11baefc2cb15da66dba6ba84590e835d27102c0cc20c336147995e794f9b2d08937b857de40a1006061877f8b289d922dcc1a1be3efe3ea54e2bcf68d66b3606caa19cd319f3e782cc9b411');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 3, 9223372036854775807, false, '\x40a7231284317e3e22bbedd2b8a7135aa1932e749abd0a3191bcab46c4fda15b', '{}', '\x01000000022ea4b6f85d63b510df25c1aef93d0517b96249f7ca742059f3b58064c61b3fb7728eb263ae1f1ca82c4701ce3571099a557fe4322d1d49fda69b962e97661c571252d16f1def3d325151bcd61ee13fb17d0d0dd2c2bae866bb5071bb5243d27d6919e33116546933025cab215cf95a5ddb18eb9c01d639b20431743840eb5118c71d585a9b189d7ba7fc3de538ba7cdff2961709714485ab7f2decf70db9796bda617e74e4cc39d69337c3687d97328fe5e0b4484a0cd6b9f6c408117d61be4dd31aa0abd12438bfbee1b241523e3194fd771fa7e90fa8cf74692b1eea2e82788593d6a2bcac4e07a9c2c312c321843db2068301d441517bae91cbaac44711d901a2cbde8cc8cc282f8a09868aefd806e247bffe21b9a0b37e36c85765011a5bef09052abdeb2c426adc4075e9c1df9c604303542e274cd9fdf6341852e8d7306fc2331b265a10b536e284c18ee79b779c6995982b97f5cad506fdb3439c626b672c5b40d6ae5702df4405748c7480a60c10f928931b5b554294a001d2e3ffe78f9fe35bbc61b220d9f68d5b0d776e739ec666a60c259c478a86a73c47fd3aff15e81c6896c874de9e3089131755ca5a5440c70f78c3c5a5f746716cb846a68a349ea72c5a731ad6dbbd6bb32913d949ae2bc9eca0fd52f554e3851e586d86be906c539d2702c386ffe79d650da0ec782456f6e3fb715ab432eff6aeef71fbe24aa5a39ef60e376c68022afb8b039c69b33e947bba267e2aecba418ad304396f88561f0f61e298cca65cbf1a9c3422a95f3e7d1354045860a7010c3cd43a3e491386c408b6054e6a1200408d7ce3d31d1239c62c0a734cef48c45b18d2641b093cf30932ff4c9aa9b0a8c998f46b68737847846f423b395a70fa84b6233e08c1a8295622396c4936a63ab535b574044e7b4c3fb6cc414c8c0f981314e290cea289b8a10437f1f80e646d9c6f8356e59c639579934b69af86069b8b420910f692528c4b759c09101bd12801d537224bc5bd9b4356eeb11cb0194210ede2fd4a63bf54385911d6b7a13743f4b9f78b45ad0269eeefc1471ba706a328408a7791cc4ee05f26983e2eba6070bb96077e69011c7ff66e82ea0a510989abd0c1e3a364f27504a67992bdf344c99c8ac692761a13d19805607a2a598f42ea37210f7d486c394e540230b7bdb4058f3a03c9b92404b20326beb0ca041c19fd15343b1cef9f321dfb7d302281ad594243d695f1f1b5f87ff53cb7a31dd00294401efda7b1699fa992c2c1e973');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 5, 9223372036854775807, false, '\x2f6dee30cd5ffcc60a17e7878e6add9f947afdd280d3aac1c175dcfef8e69df3', '{996354531843724112}', '\x010000000250512a492d119823e0257877a05184bbf770428146c4d245a1678b8c062fe151a2a4b835f0a8ec119c854767890a42cf816cd6ee0edd66ac7f1fc82c0866198594f01fc2da7adbb3f0f0f6ed88f1255e4a562e60bb0a17fbfd482a78fbb08ec8f26a759153a3ce14585cd7870066653e66edb55e6896a312002e98b9da24a9e25216d56c3395a407d247d7e9b283470999d0156bdc560363ea3a40cf7818bbb145efdfa5ba79dcf6f208e48d3ba9cc0120b1ffa34b07a187419b4f04eb15f3e5d6029d50e3f6ff3783de8bf0f00ddc01395055aa983f8ea94093d727ccb6a8a1048316a3d27cfc84c66c536daf03864e7e40bc810d14b743ccd9896faf715023385e4c9d91f4c0436e46fdfdd0cce36c9f0d877fc69c472567cc45b3c51f72dad53e93ccf0bf2b8f8036f07fa5cbc4a50952569dae72a0686dd75dd52a61f95a1e992441520342b4668e7ca8cb0547a473aa12acfd5c3178dc0138689193e4a920a57e7518ba1255421fa7fb6ba1ab770f9dc63561c45b37bf5e5e14985230e02b4f3522934fd84df7c487065c613d9043e7665d2688a66e53a87bac5ad5e7c8c0cc98a43929ed06ee3ec6e1a86b9b02e65655a7c44ff0133d70b562517131a38036bac3955a6f98610f70664aea536a6b009048e9d434ddec8c93d4888dd9cf402278b2d9a23a7429871382dd24eeecc14e5210f4c7e32dddeb6e6ebec87bfecca4bc1bc1842fbfd8986df3a8cbd0f3cd701966e31383063e606827cbfe1b0106b09f31851af4b1836a6a66859132229ec9301870cc74b0f1c37b6cd2324f136b359e6e344aa1514f101c89de0ace7013fe270da8cd91c122aca8ed7d9f27812c89c1b187a702235042e2db145e14400d9bdbff1f12bc0070d49d9b92f2716f954817fdf24fd06bb1823b3b14aa09e8be69a3498690a6750fbfe5d6e2616f562a15ea2b94519259429114d68e1d40a4a5fd9fa655e7876aa8375c0790de68e62671bc165290a5ee514b2853600b5647491d121475a5c65ea2f157abd2c98129e0f8');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 6, 9223372036854775807, false, '\x9b60e3315af568e746630c03e3de380e0f77e7f241ce939585673606a0091e81', '{-8218196646841143371}', '\x01000000028defb4c4b5473c0920d69082626b88f1edb8b8e5537c41e55bd69adfde98e770cd310d7ea4ac80c115e7dab138ee66aedf32a448c224781bbc84b18823633d973df670edd1fb987dd0807724899bae9077b2ba808f3087a775723642ada0fa07e66513c1c17dde1d581c09d1fcc4a1e761e505db89bdcdbaff2b1ed3d07ffe2dbb3c0dcc19fd002ea8f1bafe08b2ae496862a41fd6ed72c583154d1f26e93f860f1286f0ada998736b1f5edd5fdf9dfc786585b053fbc8c893c5d20b2f9b06f070c2982c0d164e7f4444c548a533ff7c06aad702aefe47f9cf6f47d4b03a74173afef935de3dd56b73b6b40335493cc98d79e6a8de578367fbc2a352ae407cf634adf951af5b7637f8808fd9e8f04a172300b58e567433355f8b90362e16c0b7628ea6a0a8c5495297af38205e4336555db35cfbddc16c715b2a5c715ec43ed1720fce49590a0db136fd5026ccea1c6e8b3c08845a1eaf684199336733a5294757681ad55c85a9bd018b186e799aed7c60d61da6b6e4e3f8a8d00ae13ea96f00fd04bcaf63c70969eb81258ebe26fbfccd292769a8945fe1857c42c3070d179badfd0f242189eceb35b2ce91b0013cd62fd831134b54150b5ba23b4c3c6165a7822af6871d9bb68925951135c472635cfc8d3eb45f5ffd92983951d16d8e19a59ec552839b307003fb5ccd87513c739743c98850f72604080ef748219224f2072fe566aad45f6dd5804375522f867b55f24ccbb5eb03eeafe56a1890cb538da53fef0b375ae10e097ebbbab8c64b774f642c1bd950691ac6f209eb535000ae3b009467d18a6dae61afdb399cf20fc174588c7cb7209d5508980ff3b9a3764ca4dd807bb287eeeb56a77599c59bab6494b3403b27dadcb0eeb6c7dc3606836529adbd29d9be6ad5d842d327fb95c138fdb9c016ca3f321bc8dce9d2c10c1707344a6894f9d28ce42595e36beb42041925d91a87977c661e2dbaff3eacbfbba9e8643e');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 7, 9223372036854775807, false, '\xb58964e6366735be56b732ab3471a8600e84014aed253d1781982663ea7af8a8', '{1068340368468107110}', '\x0100000002d7fa85b9ddfa009e7892540abd26be2029c379b00f82ce571d34c4f7e08a043f2f65d6892f4d1f5225e65cadab947b2182a0dc5ef2810001e1e2990afb197796d03e6a8c8a8b2613a093407fb9e9e023e83b131410120330e6054b905ae1d6e8ad55934584acfee11ddaa0d5a96015dec6d30afb708420236f76b80765739825f9ca2c36e0aabab529813a8c81d0777fde6f3138873c1d8c95febd558dbe2d4393fe296c0697575b496ad4b00e38350f3432f1b1505e49469fa6f3e547117c94ebbacf7e1fa919fcb6d0606232dd1cf313e45e88f842c4eabe4bf1bd13ce9d6ca884957d0ed2ab7dcbe4ba50293e2d94eaa02104e82366ae1c1a73bfa39af311a33ff2181bde571530fc328c8d030be8d971be72082a4ca0613822dc59fce312b3783a52a0fedfe407468ad70b78f22024c58982142e4ba5b25eab8ecbbc0f5b41e3def4b9089c348999fe541bdc848ce72609adea4376a6a1eecc0c2e2bf4a95d314525c56363baf418049ec5a21c3c377aecff4f0b0306cd09581670eaa8862ab3c4329524818114e238cf499cf9642d2f5107543139ec9ddb5ad9416094c4aea2cdd0952bcbbb22f7772dfa074f76940e4cb4ccc4b294f05f1b23cf11a250ceee8ae0bc7038cbdfad9a5042c8858f38cf94f7876f1b0bbf85f78e8e514aef787674547fc378df1e825600a6e264b828891db6caf17c18a04697dbeded5726b4cf46d290ce9d2f91cb56a9312e8722c4664040a602b71ed381f76e0afcaccf71ea181691a61473728603c270641b369b96badf66d2ea1320bb56eb6d9f652e7df20919bcff2e2bc904fdfa3bd7fb8d2aaae7aec4fc4213620b74baf4c432d150ff0ec6b0ae56d262271806f188955fcd');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 8, 9223372036854775807, false, '\x49b9df7e5a2348c6e21a7be5e0f7e04f0cf974350e855821df737920fbcf8fe1', '{}', '\x0100000002c4b667dc98c5947e20f9f07897dfe978b36645fb9e45c1db212d526c2838aa1407f50e0b7d240e3870bd5a74c41a6507f06cfcdc72f12385806174abb88ca715ac3f3161aefa5dbc438a0eba9364ecf6a57b9b91f8483c4c22e1b00ccf94fef8e1e461c3e9804d7f31');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 4, 9, false, '\x890f1acbce5833c7a9a82e1234746598c7390d6ea716634a57694d539da5656c', '{}', '\x0100000002f87c110a164cb8f3518ceaecb0feeea99810ca9e77cc6b238018a4bc5788413c0b257158eebc900124a0304e7e430533f48637009af46359bcd3ef6c9b2fdb4e395edecb6fe7a6715aa5ba237567fc34a68e1648adce3bfa46e59647fcce5aeb8164c9874ce3c01aaf813aa41048573b964fe865cacf9b4c0be3dd1924d92b5c08effcba8b41d5720eb3e04e960941a6c6cc405370711eb9c2b9e8e1ffa58177c47f58fb5e1c5d7b8b3d1526bb206d0861450438f3dcece51541ca0b5240c3948415227e54cc7ae3c41473ecdd234fe2c04fd94fe7eb299afae4fcf96dc8759ad5d6bb73fcfb3c5ead356db740a76d27b6f420b88854b49cd68d5d529661b96a1c6d71f750fe03426008d604adc50c26e92737bbabcd0c0a715b90a8ea9c182d03bc28d771b18bea496e452527cccf99c10516abaedb0071d024aa4f5f8b7eb95d3beb32a21bc58fcd71bb5164d8ea357aeb00a0973b710640258ffc5c3782f643e679dc2f3fc48a9bcf8c1cf1aa00e729615592d46ae3b397ad4cd18f441558af71d9558470bbe62114a4697cb89aaf9b98147c5edc347595563dd36972e6b94a8a34a8656c58d342d5697ec8b39ec0345193fd16e355ea7dfe612412853dcc0a5d659fe8156c5e14a929fe3b59b3fca467ae417fd47c60ba44843e068b9798cb84d13ea53efccb3ca8b5d869e18a53523f96345cccde5726d0875db49b32da661f7948c5ce99dcb762810c9e027ed730d573a83a1aa29c03b84323eb839e0918325cb7b2deec02815be6ed5f1f7a5b4a12ee66d4824a798914d951e2ef89dd1073f1b8770d0220b2e1cab61fb821bbd3d440218e0c862269d33f82b3b3959f7aa5fe98edd080c70991d9ee6e9ada28d417abcf2757685d8bbb8573f34db602bb8080d198b0d8c9d514950bc119653044ce57977eb4c5adc0be673b2d6d732c632febdd422479ffe51372ee582b1e46e48278446bed184a225397de285f6fc5f0c03934abf75892017672b7f827542318d8e03c16b7ae3377335ad1d0d00e74fd467c121281c71ec79f0746f01f7b775d2b8887dd15b2d1a90a9663a15a');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 3, 10, false, '\xdfc94a4d9d91044643c3c08e6f20e1be2a8872994251177d1cd5b5318a81421d', '{1280387022407600532}', '\x0100000002c0737e37713f51ed54216b5363337021a82e354fc05f198c8d3f44fce532ddabb7ff6138b70944d1b65ba2ed276c63b6226e49f2e65fb44cf556391873857ffa5eadc5f3ddc4a95af3cc63a509586219184e2bad1100638d40a35707897a11fa135d650fef4da7ff79376258827580daffca0a9defcb004b16b86c17c54ef602ff5aa592771a02d3be4522d6c04aebe315b3752c65e1a000e44e673dd74fc7988f2b19c9cd7c0e39fb0fac3f1978389ee2fea57655a19e13013eda17ad6588ae0aaafcfe3d01b068ebf20a0e5d7bb838196fdae8be420d67eacbc810e372c379665d0aafca442603958d907b74e43d033213d6dc126bd4cf1f501914ee36932c586e882d7a98d2e520378a0c2c15f36a64d75f9427fd586ca57b7e8b8340359738f3c424e3585b85140cd54bc747f396bf07fa241adccf491a08c0110b302ac9d6ebffb528e8251ce70e2fb3d23de77601ff202fc6a3cedbf0193fa188ba393841b87ea9f0d8b3758587c8900d3c2af353db9e2db45127ad0840d846af84615dc9d1b3ca702e8e310a392e65700c37d2867dcfd785cfcc3b037c59e77e69bf3a40f639679845e1f7515a3e1e1f1accb77b55357b4f19754979fed269418b63597e6d52c26a9fca3e9d1734804136083a496e72fa1bf62306ccd15836199afe3061a852b05fa8e32b8718fffe46be9a6f93ffa8e5617db8af56609f5eed436b8ecf4661e9eec0f0fb32644958fed1b0527918e8074ddda54dad88e37b7c6eb944e9f27d26252b5405c3648abddaf0d0a196a26e4ddf3ff0da859d4fdb10d4ec2fde0e75db0ab2b4e52b9103b6eff94fae46084c57fc3b09e830ca4351b118ea8544f99d79ed7c04838b9b88812046');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 10, 9223372036854775807, false, '\xdfc94a4d9d91044643c3c08e6f20e1be2a8872994251177d1cd5b5318a81421d', '{1280387022407600532}', '\x0100000002c1e6401b7d233a2b8bb4ffea885e20179ca352bbb2e6cd26573d097c5c4cb0337315256914ce74836a61cc498d69463fea17875cc4119b51824ee5470c42672b2a435bafd8daf87fe79482d055d48adfbbb02660d219c011ffd43f4816c4d415f2a3248f282308692118b13ba1a30907eadab5122900354fdeb8c59b29b4dec078c480eaab0c7a28bf1b4291240a339f6eb1dff706acd1a12abddd2b64081c8e95acd5919fc3a21f489233b358ffffbbccb1d1ddf75aad27adf255d75863d345205abf52547f6a5b537043f45ee752e456c7af311d81eb2e0a344a03b0e27b7264768c58fc9634df3a9e22d4d99aba306163fcbbc238b0fcd6667b68a2b246cc37a127bef0ff198aa464af8e73521cc8a57800f202a4f33a837711d68e1a3211da26b15cabaf410159c0bb40cfb92f1f8a9f7a904d5625baece0a04f66f91318040eb6058b2906d00d76bf134784fac32a8f34253fa1aa7ec461f8ca9605d6dc713e71da24d94284e85a848df3a0077f16114ce4c26b2bd17349a01fbc3aa06521df7fc3a61dae39629832b6006a9c99fa4b83d693bf3f73cb838ed64bccadc6ec55108e7f3627b629eb621951a09d2e27b2595af202fc65e02e64a7081c0088aebe8421f94c7004e0a6a1e71a968f5ebfbf647aae882846999dc46b88367d45c781a8b932e524fa1387311ccc90c5bbdc63408e7b9b00a5ee0fc41f702a55d1528cd66f1efb9612496b5eec75e356695408c758766d61296c88fecb1ea8a55a85ca732be2ded8b974224ca5bfe71d5e25818523345d265c7e60f6e0504079fca6c838364b703ca1840f2edd0976041fb7b8075a705c4917c2838ab3525dbccbc9259fa8ed60afef89ab2caa19d4');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 1, 9223372036854775807, false, '\x32d1b95a3a73024ebdc9497afcb94139d08acde1038f6eaca7d9a7add51cc91b', '{}', '\x0100000002dbef0f4881eba9b2bf48f3f6019b0c7f67c9b500c5ba77aff7d7a7c2770756d49c4a311d4d73f685fa6f775e35fa0b972f0fa44207410779d7942721afd9607abd8e6ca39607ef4d51dffb95b9da5c54805057dac813a75005e3c7d6af8b5b97cbdcfb3f3376a8fb7ca380d459d3f85fcfe9189fd78c54ea4535e72e19cff49d446f1a46a1f91e7386ea2bcbff3f535b132e38');
INSERT INTO public.state_entries VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 9, 9223372036854775807, false, '\x890f1acbce5833c7a9a82e1234746598c7390d6ea716634a57694d539da5656c', '{}', '\x01000000027ceecbf7abf06651010d4a1fe263b4529aecafb12933472aca978432b477f708b4fa22ecb3c4cdebf0d9ca692fd43a6c6e43076f98c006b7888f231ed799cf3a831835e3ed82b3147d5cbe5c013e710fe7dc0e0908e66b84f01e85c16351697bddb12ea4fc3231cebc41b6f73345428099de8db87d65a17bfc5ec37986f81fa988da7abeeed013b046e448b8675e9ee1d4c23525f6ea44e0ca5e2ca3903db174a296d42b431c33a19e41e81c1d43911639c5b325cbd4427e8576a432f5e10a56635572ce1420e089800c6aef88b0851b679d5770ca21ce5db626dc7b3591b60a496ca1e516d095d5c8e173a8dae7150623c0da0286cdd9aca1d98c0a1fc6b6751f5b952425c11d2bae2b5e9d959938f8663fc39c0166f4497a416f8741500cbe9ea238a66b2ad11a5c627b6a473fb03d6d2d74db63e7148960c1bc5d59669c56fa71fee9b774ba992f65f419eb06eb6c7899fe8ead8ee92f7074acbde29bf04325efe5739d1dcbac6b7a85803ea53a1c2c8a847bfee499d8992e7e3f5f7a060bb5a7b42d994929e4b56ef3b0e943bf027c565dc45850d33c40cea6ffc19f86b8fbeae467de566205f88fa2afe4c5462f98651bba4059f631f5a983a8dbd463b66c674d9d680a7ee1cb80be9c29576d594694050573e6d12b2458864fd9551335b3007e8c29715df5e0acbc6d31788c6b9b503db40ff412cfcbb12806423c7755d17cdb8e599a6d2dcc71ca27ecc39bcbdb89608d085808c89dd69d4713b33f8430515e885ca61d64326456b4c5c0e796704386ffa4de8f8cdc373f4eb675718a3bd342efd9b384864d0beaf478f800d75f467e8d34ac23842256adbd34ce6f02e2e0a4ff1b2855a675edd496c3c5d2412d6f7c8f1528ef7ac1931d099f81572558d12a8336bef4b00781bcfeadb6fee15bbde4596a6a5659d531d74c95f0060c00ba6867f0315f22dd80ac1387402829232830286880e4b356442194fd1f37a625d201cf8a1af7d6a062816619c6e671a4b1d3deac82a39f872e7a84489cd588586e3ee2bfd20bd3b6662e46b231d8c185c8ce2583b5e7331f8a18');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 2, 9223372036854775807, false, '\x43c797ed39137fb511824d386b1ae1612466ab001f3d25cfcd91c46284c85943', '{-6047526757669563160}', '\x01000000025afb1d529e19593bf817d5d4283fde1d536f75d6f838f9c7a957d5ede5b65f0e1b1ebc3857f07d540496eafb012c63ee084581ccc1e045458017d2f20ca5681bf6890c87998202766655b92f4494d3d68c12b7990d433abe701d5398282eee72e9f1b6a1b829b1fc1ca33384df06cb88bca9e8b07647420c59a16ad50486370a3d5e72528e2953e4f409dcf0e80eb1fe5b4a2133a10ea6a18b2347d2515517dfb0e104bd5b204ced5b3d3f914a5c2513c33b8e3bdacfef22cf5289e2e67d41f73b6159534454bae92e2332ec3ffffd04c44b6d6118c23442dc615740763d900ee268d9152a573862793c7b3ff90f9bea85f2dd88120d8973d6bf9c08ec0a38bde20d08ef2f289ca3ea38c64893d9a7a21643333697af62b8aa9262124ffa5e71f4bf6f60d61a6e5851f006bfc0b27531a25a41687f0847166db25fd12e7492166562e5d1414b12fdeeaa1e02628ad034751acd2301277a3d77350ff638823a16c226ee05ce409755e83fd4babec0ab0d642a17659b6eb79e7341cc710d0cc0db73d897115b1d1fddfd6286a1dff87c4e3e81e58224b9552064296a0ef72d55614b29b64d8aaebeba98ab44a5a8b5d831471a552791cf2eacc381358a1ceed63e904a8f5ece7cb704d81cc90aa4c9b06c168e6eb42f5f7e6842735eb7340a9c3b3dc6a7f3e4ad6c36f573ed6124b669bc341ec2146d990554750d58c0a9efb0efac360e47ce3dbdc9f0a39d4cc88ee426fd1ddb075a6219fac353ce432cb7233517aa74cdefac4c68c7cdf69b6836d824de78e7e42062eb3d0f0b3e2a9c84ddae499bd48632efda5dc181ca81b4051de2f573cd1a90d843df2162f720215ac12d8950710bff54d35a66ff2d4e9a3625');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', 1, 9223372036854775807, false, '\xeb66a807a2de19bc859aedacfb8c1fe757f0384ac72f87c719dd331143f163eb', '{}', '\x010000000243b576f032aefd7d1cff326c0a4ae3ccfb0c279d22f180c0861b5257f844209beb4488cedb5bf1b1da8bb45cb1c41d6bf542258b35b93ff5f2017448343d0662310bd9ae88c5ca717862e904b2f136c0eefdda32db1e48a93e22cf51ca5442cf73cdb9de15224c8c6b0a727d8b852665b600ddfba46624154ca61f2901f91f67ac4994ff475812d7eb3a6a1f44a672ec0df6c3');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 2, 9223372036854775807, false, '\x1096acde7b574fe56ee20c7da86f0d24b3855137fde848c7e08155b6c5cca1d2', '{3278393149455405680}', '\x0100000002c0d49713ae55b980e8e3becc6bfb4be97625f3a6350ee0d69959594793cdd0f3e3b251fff33edb3420ac8d147b4d269782e8cc8d926a8655646c323212fabc5b762d252503fd42b5b847e37f9089cf12622b2df401424a030ce99a7528fe3cb1a37fe1f65af821b027c8f1a4eda17b1b360be4978cfcc79885aa41b6482a1a7cc3226f15495baa91ce580c042caf0e64657636f0a02fc206a020350d3fd65d2f04adcfd7ec181849681b4a6d8a5bef8c524670eb14ee27f706881609ae19d726d225270cd572e23b77fbcc5a39fcf421938db5aeb60d98cd777ff10d251ff1cc8ba00e713fe422f98d71b6cb57f4bb11ac24e554c3da6ad704d1daa5c05abd4d8e529dc7a6610e901820f5c16ae0faa653857d628afdd7440f0e3ff74418c4fae303319dfd1e122e4ad8f799adb42d7dc1c48815db2a04e8dc9e49e7b2b585778d32363739eef471c4d0d7633245c4ce528c2ab2ad5e872eba0cbb94b69c8cecba67e9bc73924ddb524154682e60d58d10c3cefcfdf6a59c65e801705fd666c5f7a9e7eed5330f01a3a1c69d12f65418aca0ecbf3909ef97ddc8218410b1418a3bfcb8bc62707557edbe5990385616fb76261aa4fde308285a7bd76c670db1e43987ccb10a8ad811a75b35f8e08939b2a8dff3e90f1cc0f950ae538620ffcc0d34308c545fe14c7e82320be8671ee4385f052d87304b77777c851caaa07801ed1a41751a34aee0b19171f76c16c2404499b58b4221fa4058f8739f5e3dc5d1cb68efa1a465810b3a3ead6965b0649280ee5d8261cee90a0f53fc98bdad5253b5d5a7e17004f529ec3ec26ac94f5df06c6a8b70c378995554fc5c33db0e27a2a8bfd9c5f4590386');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 1, 9223372036854775807, false, '\xe37c7c485c37316e328d3ea6e227fb49ac513b976c78e2178c0e21bd04f6ec6e', '{}', '\x01000000028f832277b537062891894715b49f6772dde0f61f993dcc79fcdb38ace934aa5454153453eca13ba81b26050e4444f57347d54e553e4194b2e3da1079a9c6e310b042b8ba4182e3560444c130a8a618e5f4588d3ebc9840a00266930f18b1943f0ad6e7eef1a7a7d83a54055713ab212f29586185fa3624a516ca46fdde79102e08c8e18b7dc5d0cbf082017af7a96d65f7af20');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 3, 9223372036854775807, false, '\x41b41463a59daf8caad0c60d31fb8af3580f226854dc4ff5d05e9896c35224e0', '{1301349241833580619}', '\x01000000022b514d9b7fb6a829029d0f35bc9e6c16f0f170b0fd9fde0e26de2f2b0af0e07ff23f1df5c7c3da4fb65efa2fce560c9ac6671d2990813ebdf07cb51dd476901eedb715fdb557f32be82b8fbd347acc155430b3a2d5d231b40348e9a20818bd4954f5bc6a2f8ab2940b7c36d992ab606e4ab7cde0b586d0bb4c1b5a52663f94df4b10ba42801845e538868fbe7af6a599e7206ea2feec92f65a29cb28126a7f4e35fa74c76807c9d347a0d26626dc3fae5d0d8ec886b11e3eada296b2dad305d5afea6e097055efe36e056bc42aa7dbf834dc3d313cfc656e9087968622196a933908a6242d356edc0c9dc3f1590dfd5d5d0776cb956fb8a3d25e603d76765218630fac7372b44dfd5c6ceee11076481ae74184077d84fd1e71dc257a25d06961cb62acccec108967b74b06f36997e32eafb5ca2fbbf887520b25800a23b0b88ad88a13e2ffa4ffea8fa4c54d0e6c1def12f8cca82d257fc60e8b61ac99e7e717bc02ae66d9ad2b23f5520e359d383f50134df5d6001e97f7a46d3963aa25a125a10268e7e0ec9dc1281b496e74420904867418f64ea74ddbacdc56f58993820b66a2d7a2a5f0280fe902375d43c11038b6f6a2d04396ff1528aeffe3e379e7f1adff805da7240c96bc28adf307b3d1cf8e0aa2a1ed35926ae4ae37d0090d6ee29ce23817c17ed8b6cc376523053823cb40379186eff1c7539c1003e5542df5a1df8259f2183aae6fbb1ca40bac5050bed84fa5e28afb42d3a7b477313fcda1f32582461c1e93981bdfe0ebf35ae6dc7937722c6879b9fd0c22ad39161e3243339450b359f8d48beedb123533743f03c7139df47a0f7094dd5c19d953139d11a842f23e4e76a6c6af4712cac92d66ce5550b9d676025fb30ece0c885d0990a911360debc99907bbd09de82d4a568bab9f71e7bc5a386394f2ee23dfff4f1dc92ce57d860b88ea53973122f98d3be9f3357f7c6a1a9fdf088df49e56e18eb087ae3a');
INSERT INTO public.state_entries VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', 2, 9223372036854775807, false, '\xab9444c0ea787eaa8644f73073bd483f83ddab59e7c9a65357fd8aea968a5efb', '{5467048381439793241}', '\x010000000229234f096e968b9ba1a05a6acff685a0f50ba8eebdb4b57d4744dca3370e8b36d50727ac9e8ce433efc6dc9552b8c6905f3934e963107cb4871b98af87f7d81891afa67a0359db5e563637749d722f81fe2e44c3995a4867a4b27cf2bae8dc677dae3d86137b1cd929ea9aee78a2181109a45d29c86fe64e0180b8b1dfb759e11aed4fc6ecb4f220338c1cc4a93c062c623b5227314fb0dc90e18df38767bee814a806514d67334dd11a6e7423d94f552a77156618716e0dcc27663e7df80fe9c168467fceaf4aec212b0e743fb062e1455da68f7390eedb17363a6751be99c29b5e163ccc6ed924d9702a1fec50ab3cd69620bbece0d8f1f685679f4e960fe6da2c78891e6ff61e1c495d01dfb153da693b266656282743f935c1621b3d61593edfd45f18e76e23cc85d7d14a31d3ebe79372b58e6e497a38063ef6e7ede6d6e5922e5e2432d008fb2f8a0ae1f658f3fb62ddd40b42537f59880e06f7236b07b7728536d55406d2fac6744bb522d5ae0d8a3e6016b9f9ecea6b8868da22e1d457ea7a84328d97092319b127b91966d06121982aa69ad487dd65036dd365cb56216a4b9dc2968bfa1a65b62b846f062e3c076501ff852e943b67b46f7fd2789161d4c67dd30a4ae6457e4afb09ba3f58d5c91b2f6d17dba8ee8d4a5ba75ed6d6f79c215d4fdfb75f0e693fd223f61e1343b66e8cbfac5cf07023c40ce9646b0c2bf2c358ca96aaf262ae3810fb5dbc28d33e154d8edcffa58f0fd96f10edbbe6fd17f1a56421e665da7a7b4fe4b4a12cb450ca4574701b40134068923cf0d5dc51d387f6591ae5d24630dcb149ab8d2ee0b8816a16f9abbe5cf552ce2ef568');
INSERT INTO public.tokens VALUES ('01a2d7e2-560f-729b-9b03-48053674ecf1', '\xca33b0005ffcae7ceb2c170d3e53c41165ead2cf43087013f869fad1fb9bc9e2', 'reviewer', 'applier', '{shop}', 'admin', '2027-01-02 19:31:04.335888+00', NULL, NULL, NULL, '00000000-0000-0000-0000-000000000000', NULL);
INSERT INTO public.tokens VALUES ('01a2d7e2-55fe-746d-bc9f-a3fb21e81ed1', '\xf2d5e1a10cca0d777c0c84f21ec176ebff195ed6e5ca0ccbb4a93900ce868178', 'planner', 'planner', '{shop}', 'admin', '2027-01-02 19:31:04.317031+00', NULL, NULL, '2027-01-02 19:31:05.023307+00', '00000000-0000-0000-0000-000000000000', NULL);
INSERT INTO public.trusts VALUES ('pipeline', 'https://issuer.invalid', 'trueup', '{"repository_id": "42"}', 'planner', '{shop}', 3600, 'admin', '2027-01-02 19:31:05.639997+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\xcaaca49d7b84df8347f9b14b6d9b284008bfd0686279c7361aabbd880a13244a', '{"\\x8e6158e26ecb04afb0ca92858683c09f6f4e6186a29540ba5aff54b1e82f3b79","\\xcaaca49d7b84df8347f9b14b6d9b284008bfd0686279c7361aabbd880a13244a"}', '2027-01-02 19:31:04.437636+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f', '{"\\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f","\\x7fb5a7aeae7c8964c9b994384567c8bb5247c15a94dde83e49dd68f54574d611"}', '2027-01-02 19:31:04.820737+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', '\x0428f15a5f9550e970e32d9cba55a8467c08c298058e30287fc61bb9c04ee7f5', '{"\\x0428f15a5f9550e970e32d9cba55a8467c08c298058e30287fc61bb9c04ee7f5","\\xb6dded04bcf025bdb54f891f38aac414dbfdeef7027cfc4df7b88412c4621de8"}', '2027-01-02 19:31:05.029864+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', '\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb', '{"\\x72ca4a96703389e6193913fe552ff7ebb7a0a197ec00f47cf74db6567b6763ea","\\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb"}', '2027-01-02 19:31:05.197899+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36', '{"\\x0546f4c7d722c862b4febcb0805c636d361fc9758a0cd440c142f3810b1f32b0","\\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36"}', '2027-01-02 19:31:05.395348+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x1d4540a1233ea56e24d2019dfd505ca4ffd4c6d7eaea5166fc99d80c78b82d1b', '{"\\x09f8f2602ef7e28ff6b26f2bf2cd8649343e5742f72dc460aaf3cab9211f59c5","\\x1d4540a1233ea56e24d2019dfd505ca4ffd4c6d7eaea5166fc99d80c78b82d1b"}', '2027-01-02 19:31:05.506114+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', '\x2aaac820d3e65a73b48f89b0f0757b5b9ba2e915ec6c35d459e15784e5dbd74f', '{"\\x2aaac820d3e65a73b48f89b0f0757b5b9ba2e915ec6c35d459e15784e5dbd74f","\\x47fd7bebd74b143b768799e24ccd5c927c356bc00d7b4847ecc3b3998d701e55"}', '2027-01-02 19:31:05.599556+00');
INSERT INTO public.uploads VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', '\xf899554bed03f9d52e32e67dc8708d8c7f76df7bd0676367fcf087c31bfafabd', '{"\\xeb7e9bee2e62bee14db24d8a2361c9d94e551434a293882ade27579ecf926f19","\\xf899554bed03f9d52e32e67dc8708d8c7f76df7bd0676367fcf087c31bfafabd"}', '2027-01-02 19:31:05.650777+00');
INSERT INTO public.variables VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'password', '\x010000000299ea9dac8ef5c1bf2ebfc734e5b18d944843165ef6c004db4171f2b6f0a51185447f3551d29ae1c950cfc6fc2e891c3dd58ca057594ab6a30d57e81ce6453ad63c892ea07fc95e1126a569347857', 'admin', '2027-01-02 19:31:04.427381+00');
INSERT INTO public.variables VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'sizes', '\x0100000002bf11a8fa91407d0968def9b24c73345a3950d7f0b8a610242a4da137f61790ba8d3645353854912d1915b88e29305c260d8ee2aeeb3e761c4e1f935b391b648c08169c99', 'admin', '2027-01-02 19:31:04.432002+00');
INSERT INTO public.workspaces VALUES ('01a2d7e2-5964-7720-b672-2a086b0c438c', 'drifted', '829f0d80-4a08-4494-ae2d-58f03c7330bc', 3, false, '{}', '{*}', '{}', 0, 0, NULL, DEFAULT, 0, false, '{}', true, '\xf2fb10fa713c014a1a7224b12d03d815fdd53fbd3e6977640367fa078b9578bb', NULL, 2, NULL, '01a2d7e2-59f6-734b-89f6-070397f4b830', '2027-01-02 19:31:05.188089+00');
INSERT INTO public.workspaces VALUES ('01a2d7e2-5a2c-7135-babe-ede8d895d7bb', 'failed', 'cd7fafdc-5d67-455f-8e45-1b710cf1f72b', 2, false, '{}', '{*}', '{}', 0, 0, NULL, DEFAULT, 0, false, '{}', true, '\xf23856e38fa2648c2cc05d068954836223f8e821670f1ea2b2336cbd069fdf36', NULL, 4, NULL, NULL, '2027-01-02 19:31:05.388092+00');
INSERT INTO public.workspaces VALUES ('01a2d7e2-5b0e-7269-a140-7219cdd00a19', 'bound', '55ca7040-326d-4c6d-afa0-a5bfbccedcd7', 0, false, '{}', '{*}', '{}', 0, 0, '\x0100000002560759044f1cdc6094393ad8d1dc305acb4d7e4618534494548303367c22dbe27de5a2f7c39ee3c8d69b3ca21bf1d8f26745b49e372e03460df4caba162e3e1bb1e7d152849e4495c521be1f8629b6d5', DEFAULT, 0, false, '{}', false, NULL, NULL, 0, NULL, NULL, '2027-01-02 19:31:05.61451+00');
INSERT INTO public.workspaces VALUES ('01a2d7e2-561c-70c7-88df-68ced1e389ae', 'shop', 'b8780b0d-c820-490d-99dc-eae1efe53282', 10, false, '{}', '{*}', '{}', 1, 1, '\x0100000002d7baf919ac3997b3b66b1ad839db854681e41cabd0c81a8583c6c5baae71cd696ba4acd12167f035d9de39f7dfc34b1849a0e4a4307e8d090c82909e3340741021249f355b48efefe5a9c7d100ed4ebd', DEFAULT, 0, false, '{}', true, '\x05938509cac4a1600ecaf8e965623b62d4ba9b7bfa32103254a69372e227a65f', NULL, 4, NULL, NULL, '2027-01-02 19:31:04.34523+00');
INSERT INTO public.workspaces VALUES ('01a2d7e2-5b2b-776c-a0a8-9db6c93e8c87', 'interrupted', 'eb7ec452-26ab-43a5-940e-36c676fa2ccb', 2, false, '{}', '{*}', '{}', 0, 0, NULL, DEFAULT, 0, false, '{}', true, '\xf899554bed03f9d52e32e67dc8708d8c7f76df7bd0676367fcf087c31bfafabd', NULL, 1, '2027-01-02 19:31:13.697497+00', NULL, '2027-01-02 19:31:05.642881+00');
SELECT pg_catalog.setval('graphile_worker.job_queues_id_seq', 1, true);
SELECT pg_catalog.setval('graphile_worker.jobs_id_seq1', 23, true);
SELECT pg_catalog.setval('graphile_worker.tasks_id_seq', 5, true);
ALTER TABLE ONLY graphile_worker._private_job_retirements
    ADD CONSTRAINT _private_job_retirements_pkey PRIMARY KEY (id);
ALTER TABLE ONLY graphile_worker._private_workers
    ADD CONSTRAINT _private_workers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY graphile_worker._private_job_queues
    ADD CONSTRAINT job_queues_pkey1 PRIMARY KEY (id);
ALTER TABLE ONLY graphile_worker._private_job_queues
    ADD CONSTRAINT job_queues_queue_name_key UNIQUE (queue_name);
ALTER TABLE ONLY graphile_worker._private_jobs
    ADD CONSTRAINT jobs_key_key1 UNIQUE (key);
ALTER TABLE ONLY graphile_worker._private_jobs
    ADD CONSTRAINT jobs_pkey1 PRIMARY KEY (id);
ALTER TABLE ONLY graphile_worker._private_known_crontabs
    ADD CONSTRAINT known_crontabs_pkey PRIMARY KEY (identifier);
ALTER TABLE ONLY graphile_worker.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY graphile_worker._private_tasks
    ADD CONSTRAINT tasks_identifier_key UNIQUE (identifier);
ALTER TABLE ONLY graphile_worker._private_tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.applies
    ADD CONSTRAINT applies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.applies
    ADD CONSTRAINT applies_plan_id_key UNIQUE (plan_id);
ALTER TABLE ONLY public.applies
    ADD CONSTRAINT applies_workspace_id_idempotency_key_key UNIQUE (workspace_id, idempotency_key);
ALTER TABLE ONLY public.apply_events
    ADD CONSTRAINT apply_events_pkey PRIMARY KEY (apply_id, sequence);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (plan_id, voice);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.bindings
    ADD CONSTRAINT bindings_pkey PRIMARY KEY (workspace_id);
ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (workspace_id, hash);
ALTER TABLE ONLY public.connections
    ADD CONSTRAINT connections_pkey PRIMARY KEY (workspace_id, provider, read_only);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_workspace_id_digest_key UNIQUE (workspace_id, digest);
ALTER TABLE ONLY public.drift_checks
    ADD CONSTRAINT drift_checks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.drift_checks
    ADD CONSTRAINT drift_checks_workspace_id_idempotency_key_key UNIQUE (workspace_id, idempotency_key);
ALTER TABLE ONLY public.drift_schedules
    ADD CONSTRAINT drift_schedules_pkey PRIMARY KEY (workspace_id);
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_workspace_id_name_key UNIQUE (workspace_id, name);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (workspace_id, id);
ALTER TABLE ONLY public.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.intents
    ADD CONSTRAINT intents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_endpoint_id_occasion_key UNIQUE (endpoint_id, occasion);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_workspace_id_idempotency_key_key UNIQUE (workspace_id, idempotency_key);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (workspace_id, name);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (workspace_id, serial);
ALTER TABLE ONLY public.spent_id_tokens
    ADD CONSTRAINT spent_id_tokens_pkey PRIMARY KEY (trust, hash);
ALTER TABLE ONLY public.state_entries
    ADD CONSTRAINT state_entries_pkey PRIMARY KEY (key, valid_to);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.trusts
    ADD CONSTRAINT trusts_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (workspace_id, hash);
ALTER TABLE ONLY public.variables
    ADD CONSTRAINT variables_pkey PRIMARY KEY (workspace_id, name);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_name_key UNIQUE (name);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX _private_workers_last_heartbeat_at_idx ON graphile_worker._private_workers USING btree (last_heartbeat_at);
CREATE INDEX jobs_main_index ON graphile_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id, job_queue_id) WHERE (is_available = true);
CREATE INDEX jobs_no_queue_index ON graphile_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id) WHERE ((is_available = true) AND (job_queue_id IS NULL));
CREATE INDEX applies_by_end ON public.applies USING btree (finished_at);
CREATE INDEX applies_by_workspace ON public.applies USING btree (workspace_id, id);
CREATE INDEX applies_unfinished ON public.applies USING btree (workspace_id) WHERE (finished_at IS NULL);
CREATE INDEX audit_log_by_workspace ON public.audit_log USING btree (workspace, id);
CREATE INDEX bindings_by_repository ON public.bindings USING btree (forge, lower(repository));
CREATE INDEX deliveries_by_workspace ON public.deliveries USING btree (workspace_id, id);
CREATE INDEX drift_checks_by_end ON public.drift_checks USING btree (finished_at);
CREATE INDEX drift_checks_by_workspace ON public.drift_checks USING btree (workspace_id, id);
CREATE INDEX drift_checks_unfinished ON public.drift_checks USING btree (workspace_id) WHERE (finished_at IS NULL);
CREATE INDEX drift_schedules_by_time ON public.drift_schedules USING btree (due_at);
CREATE INDEX heads_by_plan ON public.heads USING btree (plan_id);
CREATE UNIQUE INDEX heads_by_workspace ON public.heads USING btree (workspace_id, COALESCE(pull_request, (0)::bigint));
CREATE INDEX intents_by_workspace ON public.intents USING btree (workspace_id);
CREATE INDEX outbox_pending ON public.outbox USING btree (endpoint_id, id) WHERE (message IS NOT NULL);
CREATE INDEX plans_by_end ON public.plans USING btree (finished_at);
CREATE INDEX plans_by_workspace ON public.plans USING btree (workspace_id, id);
CREATE INDEX snapshots_by_apply ON public.snapshots USING btree (apply_id);
CREATE INDEX state_entries_by_claim ON public.state_entries USING gin (claims) WITH (fastupdate=off) WHERE (valid_to = '9223372036854775807'::bigint);
CREATE INDEX state_entries_by_workspace ON public.state_entries USING btree (workspace_id, valid_to);
CREATE INDEX state_entries_protected ON public.state_entries USING btree (workspace_id) WHERE (protected AND (valid_to = '9223372036854775807'::bigint));
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_log FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_to_rewrite();
ALTER TABLE ONLY graphile_worker._private_job_retirements
    ADD CONSTRAINT _private_job_retirements_id_fkey FOREIGN KEY (id) REFERENCES graphile_worker._private_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.applies
    ADD CONSTRAINT applies_plan_id_fkey FOREIGN KEY (plan_id) REFERENCES public.plans(id);
ALTER TABLE ONLY public.applies
    ADD CONSTRAINT applies_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.apply_events
    ADD CONSTRAINT apply_events_apply_id_fkey FOREIGN KEY (apply_id) REFERENCES public.applies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_plan_id_fkey FOREIGN KEY (plan_id) REFERENCES public.plans(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.bindings
    ADD CONSTRAINT bindings_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.connections
    ADD CONSTRAINT connections_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.bindings(workspace_id) ON DELETE CASCADE;
ALTER TABLE ONLY public.drift_checks
    ADD CONSTRAINT drift_checks_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.drift_schedules
    ADD CONSTRAINT drift_schedules_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.endpoints
    ADD CONSTRAINT endpoints_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.heads
    ADD CONSTRAINT heads_plan_id_fkey FOREIGN KEY (plan_id) REFERENCES public.plans(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.heads
    ADD CONSTRAINT heads_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.bindings(workspace_id) ON DELETE CASCADE;
ALTER TABLE ONLY public.intents
    ADD CONSTRAINT intents_apply_id_fkey FOREIGN KEY (apply_id) REFERENCES public.applies(id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES public.endpoints(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_apply_id_fkey FOREIGN KEY (apply_id) REFERENCES public.applies(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.state_entries
    ADD CONSTRAINT state_entries_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.variables
    ADD CONSTRAINT variables_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE graphile_worker._private_job_queues ENABLE ROW LEVEL SECURITY;
ALTER TABLE graphile_worker._private_jobs ENABLE ROW LEVEL SECURITY;
ALTER TABLE graphile_worker._private_known_crontabs ENABLE ROW LEVEL SECURITY;
ALTER TABLE graphile_worker._private_tasks ENABLE ROW LEVEL SECURITY;
