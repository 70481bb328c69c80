-- A workspace can be Terraform's http backend.

ALTER TABLE workspaces ADD managed_by text NOT NULL DEFAULT 'trueup' CHECK (managed_by IN ('trueup', 'terraform'));

ALTER TABLE snapshots DROP CONSTRAINT snapshots_cause_check,
    ADD CONSTRAINT snapshots_cause_check
        CHECK (cause IN ('apply', 'import', 'move', 'remove', 'restore', 'terraform', 'handover')),
    -- False where Terraform's file had objects that trueup could not read.
    ADD is_whole boolean NOT NULL DEFAULT true;

-- The current state file of each workspace that Terraform manages, byte for byte.
CREATE TABLE terraform_files (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    content      bytea NOT NULL
);
ALTER TABLE terraform_files ALTER content SET STORAGE EXTERNAL;

CREATE TABLE terraform_locks (
    workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    id           text NOT NULL,
    -- The JSON in which Terraform describes its lock.
    description  text NOT NULL,
    -- False for a plan.
    may_write    boolean NOT NULL,
    taken_by     text NOT NULL,
    taken_at     timestamptz NOT NULL DEFAULT now()
);
