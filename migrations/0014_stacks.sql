-- One binding can follow a repository for several workspaces, and workspaces feed each other.

ALTER TABLE workspaces ADD repository_only boolean NOT NULL DEFAULT false;

ALTER TABLE unapplied_authors DROP CONSTRAINT unapplied_authors_workspace_id_fkey;
ALTER TABLE heads DROP CONSTRAINT heads_workspace_id_fkey;
ALTER TABLE deliveries DROP CONSTRAINT deliveries_workspace_id_fkey;

-- An earlier binding keeps its workspace's id as its own, as its token is sealed for that id.
ALTER TABLE bindings RENAME workspace_id TO id;
ALTER TABLE bindings RENAME token TO credentials;
ALTER TABLE bindings DROP CONSTRAINT bindings_workspace_id_fkey,
    -- A binding is either for one workspace, or for those of a stacks file.
    ADD workspace_id       uuid UNIQUE REFERENCES workspaces ON DELETE CASCADE,
    ADD name               text UNIQUE,
    ADD stacks_file        text,
    -- The workspaces that the file may name. Null stands for all.
    ADD workspaces         text[],
    -- Where they are set, each workspace gets these settings when it becomes a stack.
    ADD required_approvals smallint,
    ADD repository_only    boolean,
    ADD webhook_secret     bytea,
    ADD reviews            text NOT NULL DEFAULT 'none' CHECK (reviews IN ('none', 'writers', 'appliers')),
    -- The forge's id of the repository, which outlasts a new name.
    ADD repository_id      bigint,
    ADD poll_at            timestamptz NOT NULL DEFAULT now() + random() * interval '5 minutes',
    -- Why the last poll has failed.
    ADD problem            text;
UPDATE bindings SET workspace_id = id;
ALTER TABLE bindings ADD CHECK ((workspace_id IS NULL) = (stacks_file IS NOT NULL));
CREATE INDEX bindings_by_repository_id ON bindings (repository_id);
CREATE INDEX bindings_by_poll ON bindings (poll_at);

-- The folder of a bound repository that a workspace follows.
CREATE TABLE stacks (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    binding_id   uuid NOT NULL REFERENCES bindings ON DELETE CASCADE,
    folder       text NOT NULL,
    include      text[] NOT NULL,
    var_files    text[] NOT NULL DEFAULT '{}',
    depends_on   text[] NOT NULL DEFAULT '{}',
    -- The folders and files that it is made from on the branch. Null until they are read.
    paths        text[],
    -- Its entry in the stacks file is new or has changed, and has not been planned yet.
    is_changed   boolean NOT NULL DEFAULT false
);
CREATE INDEX stacks_by_binding ON stacks (binding_id);
INSERT INTO stacks SELECT id, id, folder, include FROM bindings;
ALTER TABLE bindings DROP folder, DROP include;
ALTER TABLE unapplied_authors ADD FOREIGN KEY (workspace_id) REFERENCES stacks ON DELETE CASCADE;

-- The bound branch, a pull request to it, or an entry of its merge queue.
CREATE TABLE refs (
    id           uuid PRIMARY KEY,
    binding_id   uuid NOT NULL REFERENCES bindings ON DELETE CASCADE,
    pull_request bigint,
    queue_branch text,
    -- It rises with each move, so that a worker with older news cannot write.
    version      bigint NOT NULL DEFAULT 0,
    commit       text,
    -- The last commit of the branch whose changes have all been planned.
    base         text,
    problem      text,
    notes        text[] NOT NULL DEFAULT '{}',
    is_merged    boolean NOT NULL DEFAULT false,
    -- Who has approved the commit that was merged.
    reviewers    text[] NOT NULL DEFAULT '{}',
    comment_id   bigint,
    -- The hash of each status and comment that the forge has.
    reported     bytea[] NOT NULL DEFAULT '{}',
    -- How often in a row telling it has failed, and why.
    failures     integer NOT NULL DEFAULT 0,
    last_error   text
);
CREATE UNIQUE INDEX refs_by_binding ON refs (binding_id, coalesce(pull_request, 0), coalesce(queue_branch, ''));
-- The mark of a comment that was written before has the head's id.
INSERT INTO refs (id, binding_id, pull_request, commit, base, comment_id, failures, last_error)
SELECT id, workspace_id, pull_request, commit, commit, comment_id, failures, last_error FROM heads;

-- A head is now the newest planned commit of one stack on one ref.
DELETE FROM heads WHERE version = 0;
ALTER TABLE heads ADD ref_id uuid REFERENCES refs ON DELETE CASCADE;
UPDATE heads SET ref_id = id;
ALTER TABLE heads DROP pull_request, DROP version, DROP comment_id, DROP reported, DROP failures, DROP last_error,
    ALTER ref_id SET NOT NULL,
    ALTER commit SET NOT NULL,
    ADD FOREIGN KEY (workspace_id) REFERENCES stacks ON DELETE CASCADE,
    ADD UNIQUE (workspace_id, ref_id),
    -- For a merged pull request, the branch's plan that has its changes.
    ADD merge_plan_id uuid REFERENCES plans ON DELETE SET NULL,
    -- Someone has asked for this stack by name, so it waits for no other.
    ADD skips_order   boolean NOT NULL DEFAULT false,
    -- The pull request changes none of its files, so the merge does not plan it, and no review counts for it.
    ADD is_preview    boolean NOT NULL DEFAULT false,
    -- The forge knows that its plan was applied.
    ADD is_reported   boolean NOT NULL DEFAULT false;
CREATE INDEX heads_by_ref ON heads (ref_id);
CREATE INDEX heads_by_merge_plan ON heads (merge_plan_id);

ALTER TABLE deliveries RENAME workspace_id TO binding_id;
ALTER TABLE deliveries ADD FOREIGN KEY (binding_id) REFERENCES bindings ON DELETE CASCADE,
    ADD cause        text NOT NULL DEFAULT 'webhook' CHECK (cause IN ('webhook', 'poll', 'sync', 'comment', 'outputs')),
    ADD queue_branch text,
    -- The stacks that were asked for by name.
    ADD stacks       text[] NOT NULL DEFAULT '{}',
    -- The commit that the webhook says is no longer the newest.
    ADD outdated     text;
UPDATE deliveries d SET cause = 'sync', stacks = ARRAY[w.name] FROM workspaces w
WHERE w.id = d.binding_id AND digest IS NULL;

ALTER TABLE plans
    -- The stale plan that it was made in place of, and when the first of that line was asked for.
    ADD replaces        uuid,
    ADD asked_at        timestamptz,
    -- Whether it only puts back what was applied. Its options say so too, but they are sealed.
    ADD restores        boolean NOT NULL DEFAULT false,
    -- Whether the server made it from the last applied documents, because outputs that they read have changed.
    ADD follows_outputs boolean NOT NULL DEFAULT false,
    -- It is queued, and has no job until the workspaces that it depends on are ready.
    ADD is_held         boolean NOT NULL DEFAULT false;
CREATE INDEX plans_by_replaced ON plans (replaces) WHERE replaces IS NOT NULL;
CREATE INDEX plans_held ON plans (id) WHERE is_held;

-- The workspaces whose outputs a plan, or its apply, has read.
CREATE TABLE plan_reads (
    plan_id   uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    source_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    serial    bigint NOT NULL,
    PRIMARY KEY (plan_id, source_id)
);

-- What the applied documents of a workspace read, and those of its branch. The serial is the last one planned with.
CREATE TABLE output_reads (
    reader_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    source_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    serial    bigint NOT NULL,
    PRIMARY KEY (reader_id, source_id)
);
CREATE INDEX output_reads_by_source ON output_reads (source_id);

CREATE VIEW declared_dependencies AS
SELECT reader.workspace_id AS reader_id, source.workspace_id AS source_id
FROM stacks reader
    JOIN workspaces w ON w.name = ANY(reader.depends_on)
    JOIN stacks source ON source.workspace_id = w.id AND source.binding_id = reader.binding_id;

-- All workspaces that this one depends on, directly or not.
CREATE FUNCTION upstream(workspace uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    WITH RECURSIVE found (id) AS (
        SELECT workspace
        UNION SELECT direct.source_id FROM found, LATERAL (
            SELECT source_id FROM output_reads WHERE reader_id = found.id
            UNION ALL SELECT source_id FROM declared_dependencies WHERE reader_id = found.id
        ) direct
    )
    SELECT id FROM found WHERE id <> workspace
$$;

-- The workspaces that a held plan waits for. On a pull request those are being planned. On the branch they have a
-- change that is not applied, or a job that will change their outputs.
CREATE FUNCTION awaited_by(held uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT up.id FROM plans p LEFT JOIN heads h ON h.plan_id = p.id, upstream(p.workspace_id) up (id)
    WHERE p.id = held AND p.finished_at IS NULL AND (p.head_id IS NULL OR NOT h.skips_order) AND (
        EXISTS (
            SELECT FROM heads uh JOIN workspaces w ON w.id = uh.workspace_id LEFT JOIN plans o ON o.id = uh.plan_id
            WHERE uh.ref_id = h.ref_id AND uh.workspace_id = up.id AND CASE
                WHEN p.pull_request IS NOT NULL THEN o.status IN ('queued', 'running')
                WHEN w.managed_by = 'terraform' OR (o.status = 'ready' AND NOT o.has_changes) THEN false
                WHEN o.id IS NULL THEN uh.problem IS NOT NULL
                ELSE NOT EXISTS (SELECT FROM applies WHERE plan_id = o.id AND status = 'succeeded')
            END
        )
        OR p.pull_request IS NULL AND (
            EXISTS (SELECT FROM applies WHERE workspace_id = up.id AND finished_at IS NULL)
            OR EXISTS (
                SELECT FROM plans WHERE workspace_id = up.id AND finished_at IS NULL AND pull_request IS NULL
                    AND (follows_outputs OR head_id IS NOT NULL)
            )
        )
    -- Two plans that record their reads at once can close a cycle, in which nobody may wait.
    ) AND NOT EXISTS (SELECT FROM upstream(up.id) back (id) WHERE back.id = p.workspace_id)
$$;
