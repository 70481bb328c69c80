-- What jobs need to run plugins and commands: files, logs, credentials and packages.

ALTER TABLE workspaces
    ADD allow_commands boolean NOT NULL DEFAULT false,
    -- The hash of the manifest of what its applies have written. Such a manifest has a row in uploads.
    ADD files          bytea;

ALTER TABLE plans
    -- What the request gave for this job alone, such as the values of ephemeral variables.
    ADD inputs   bytea,
    -- The ephemeral variables that its apply must be given again.
    ADD withheld text[] NOT NULL DEFAULT '{}',
    ADD files    bytea;

ALTER TABLE applies
    ADD inputs bytea,
    ADD files  bytea;

-- A job can end in several ways, and none may leave its inputs behind.
CREATE FUNCTION erase_inputs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.inputs = NULL;
    RETURN NEW;
END $$;
CREATE TRIGGER erase_inputs BEFORE UPDATE OF finished_at ON plans
    FOR EACH ROW WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION erase_inputs();
CREATE TRIGGER erase_inputs BEFORE UPDATE OF finished_at ON applies
    FOR EACH ROW WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION erase_inputs();

CREATE TABLE job_logs (
    plan_id uuid NOT NULL REFERENCES plans ON DELETE CASCADE,
    -- 0 is the plan's log. Each worker that runs its apply writes a part, under its fencing token.
    part    bigint NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (plan_id, part)
);

CREATE TABLE environment_variables (
    workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         text NOT NULL,
    -- Where there is such a row, all but applies use it.
    read_only    boolean NOT NULL,
    value        bytea NOT NULL,
    updated_by   text NOT NULL,
    updated_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, name, read_only)
);

-- The RSA keys that sign jobs' OIDC tokens. A retired key keeps only its public half.
CREATE TABLE signing_keys (
    id          uuid PRIMARY KEY,
    modulus     text NOT NULL,
    exponent    text NOT NULL,
    private_key bytea,
    retired_at  timestamptz,
    CHECK ((private_key IS NULL) = (retired_at IS NOT NULL))
);
CREATE UNIQUE INDEX signing_keys_current ON signing_keys ((true)) WHERE retired_at IS NULL;

-- The provider plugins that were installed through the API.
CREATE TABLE packages (
    id           uuid PRIMARY KEY,
    source       text NOT NULL,
    version      text NOT NULL,
    platform     text NOT NULL,
    -- The SHA-256 of the archive, in hexadecimal.
    checksum     text NOT NULL,
    size         bigint NOT NULL,
    installed_by text NOT NULL,
    installed_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (source, version, platform)
);

CREATE TABLE package_chunks (
    package_id uuid NOT NULL REFERENCES packages ON DELETE CASCADE,
    -- Where it starts in the archive.
    start      bigint NOT NULL,
    content    bytea NOT NULL,
    PRIMARY KEY (package_id, start)
);

ALTER TABLE job_logs ALTER content SET STORAGE EXTERNAL;
ALTER TABLE package_chunks ALTER content SET STORAGE EXTERNAL;
