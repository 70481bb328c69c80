-- Drift is checked when a system announces a change, and a state can be followed in Terraform's own bucket.

ALTER TABLE workspaces ADD ignore_drift text[] NOT NULL DEFAULT '{}';

-- Claims are keyed hashes, so the service adds the names of stored objects when the first event comes.
ALTER TABLE workspaces ADD lacks_event_names boolean NOT NULL DEFAULT true;
ALTER TABLE workspaces ALTER lacks_event_names SET DEFAULT false;

ALTER TABLE drift_checks DROP CONSTRAINT drift_checks_cause_check,
    ADD CONSTRAINT drift_checks_cause_check CHECK (cause IN ('request', 'schedule', 'apply', 'event')),
    ADD started_at timestamptz,
    -- A check for events waits until then for more of them.
    ADD due_at timestamptz;

-- The objects that a check for events is to read.
CREATE TABLE hints (
    id       uuid PRIMARY KEY,
    check_id uuid NOT NULL REFERENCES drift_checks ON DELETE CASCADE,
    content  bytea NOT NULL
);
CREATE INDEX hints_by_check ON hints (check_id);

-- The baselines of the objects that come from a state file.
CREATE TABLE first_reads (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    content      bytea NOT NULL
);
ALTER TABLE first_reads ALTER content SET STORAGE EXTERNAL;

-- The findings that a workspace's open pull request accepts.
CREATE TABLE proposals (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    content      bytea NOT NULL
);

-- The one worker that holds all watches.
CREATE TABLE watch_lease (
    holder     uuid,
    expires_at timestamptz NOT NULL
);
INSERT INTO watch_lease VALUES (NULL, '-infinity');

-- Why some of a workspace's objects are not watched.
CREATE TABLE watch_problems (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    content      bytea NOT NULL
);

-- The workspaces whose watches are out of date, deleted ones too. Rows are only added, so no writer waits for another.
CREATE TABLE watch_changes (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id uuid NOT NULL,
    -- The holder has read the workspace, and waits for its watches to start.
    is_taken     boolean NOT NULL DEFAULT false
);
CREATE INDEX watch_changes_by_workspace ON watch_changes (workspace_id);

CREATE FUNCTION renew_watches(workspace uuid) RETURNS void LANGUAGE sql AS $$
    INSERT INTO watch_changes (workspace_id) VALUES (workspace);
    SELECT pg_notify('trueup', 'watches');
$$;

CREATE FUNCTION renew_watches_of_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'workspaces' THEN
        PERFORM renew_watches(OLD.id);
    ELSE
        PERFORM renew_watches(coalesce(NEW.workspace_id, OLD.workspace_id));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER renew_watches AFTER UPDATE OF finished_at ON applies
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_row();
CREATE TRIGGER renew_watches AFTER INSERT ON snapshots
    FOR EACH ROW WHEN (NEW.cause <> 'apply') EXECUTE FUNCTION renew_watches_of_row();
CREATE TRIGGER renew_watches AFTER INSERT OR UPDATE OR DELETE ON connections
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_row();
CREATE TRIGGER renew_watches AFTER INSERT OR UPDATE OR DELETE ON variables
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_row();
CREATE TRIGGER renew_watches AFTER DELETE ON terraform_locks
    FOR EACH ROW WHEN (OLD.may_write) EXECUTE FUNCTION renew_watches_of_row();
CREATE TRIGGER renew_watches AFTER UPDATE OF drift_interval, host_credentials OR DELETE ON workspaces
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_row();

CREATE TABLE followed_states (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    -- The backend and its settings.
    location     bytea NOT NULL,
    -- The store's tag of the file that was last taken in.
    tag          text,
    -- Why the last look has failed.
    problem      text,
    read_at      timestamptz NOT NULL DEFAULT now(),
    due_at       timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX followed_states_by_time ON followed_states (due_at);
