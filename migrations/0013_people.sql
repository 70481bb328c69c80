-- People sign in, their groups have roles, and settings can belong to a pattern of workspaces.

-- A pattern of workspaces, as LIKE reads it. A name holds no % and no backslash.
CREATE FUNCTION like_pattern(pattern text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT replace(replace(pattern, '_', '\_'), '*', '%')
$$;

-- It is null for a scope of plain names, so that a query with such a scope can use an index.
CREATE FUNCTION like_patterns(scope text[]) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT array_agg(like_pattern(pattern)) FROM unnest(scope) pattern WHERE strpos(pattern, '*') > 0
$$;

-- A null scope stands for all workspaces.
CREATE FUNCTION in_scope(workspace text, scope text[]) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT scope IS NULL OR workspace = ANY(scope) OR workspace LIKE ANY(like_patterns(scope))
$$;

-- The issuer at which people sign in. There is at most one row.
CREATE TABLE sign_in_settings (
    id         uuid PRIMARY KEY,
    settings   bytea NOT NULL,
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX sign_in_settings_single ON sign_in_settings ((true));

CREATE TABLE people (
    id            uuid PRIMARY KEY,
    issuer        text NOT NULL,
    subject       text NOT NULL,
    name          text NOT NULL,
    -- Null stands for the name.
    forge_login   text,
    groups        text[] NOT NULL,
    refresh_token bytea,
    -- It rises with each sign-in and sign-out, so that a check that began earlier cannot write.
    version       bigint NOT NULL DEFAULT 0,
    -- The person has access until then, unless a check moves it on.
    valid_until   timestamptz NOT NULL,
    check_at      timestamptz,
    -- Why the last check has failed.
    problem       text,
    signed_in_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (issuer, subject)
);
CREATE INDEX people_by_check ON people (check_at);

CREATE TABLE group_roles (
    group_name text NOT NULL,
    role       text NOT NULL CHECK (role IN ('viewer', 'planner', 'applier', 'admin')),
    -- Null stands for all.
    workspaces text[],
    updated_by text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (group_name, role)
);

-- The codes that people have typed, each of which waits for its terminal.
CREATE TABLE login_codes (
    code       text PRIMARY KEY,
    person_id  uuid NOT NULL REFERENCES people ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- A principal's id is that of a person, that of a token which is nobody's, or nil for the first admin.
ALTER TABLE tokens ADD person_id uuid REFERENCES people;
ALTER TABLE audit_log ADD principal_id uuid;
ALTER TABLE plans RENAME requester_token TO requester_id;
ALTER TABLE sessions ADD principal_id uuid;
UPDATE sessions SET principal_id = coalesce(token_id, '00000000-0000-0000-0000-000000000000');
ALTER TABLE sessions ALTER principal_id SET NOT NULL;

-- One human may have a sign-in, a token and an account at the forge. Their login makes them count once.
ALTER TABLE approvals ADD login text;
CREATE UNIQUE INDEX approvals_by_login ON approvals (plan_id, lower(login));

-- What settings belong to: a workspace, whose id it has, or a pattern of workspaces.
CREATE TABLE owners (
    id              uuid PRIMARY KEY,
    name            text NOT NULL UNIQUE,
    workspace_id    uuid UNIQUE REFERENCES workspaces ON DELETE CASCADE,
    -- It rises with each change of the owner's policies. A pattern's row is never deleted, so their sum only rises.
    policy_revision bigint NOT NULL DEFAULT 0
);
INSERT INTO owners SELECT id, name, id, policy_revision FROM workspaces;
ALTER TABLE workspaces DROP policy_revision;

-- The owners whose settings hold for a workspace or a pattern. The lowest rank wins.
CREATE FUNCTION owners_of(subject text) RETURNS TABLE (owner_id uuid, owner text, policy_revision bigint, rank bigint)
LANGUAGE sql STABLE AS $$
    SELECT id, name, policy_revision,
        row_number() OVER (ORDER BY name <> subject, length(replace(name, '*', '')) DESC, name COLLATE "C")
    FROM owners WHERE name = subject OR (workspace_id IS NULL AND subject LIKE like_pattern(name))
$$;

ALTER TABLE connections RENAME workspace_id TO owner_id;
ALTER TABLE connections DROP CONSTRAINT connections_workspace_id_fkey,
    ADD FOREIGN KEY (owner_id) REFERENCES owners ON DELETE CASCADE;
ALTER TABLE variables RENAME workspace_id TO owner_id;
ALTER TABLE variables DROP CONSTRAINT variables_workspace_id_fkey,
    ADD FOREIGN KEY (owner_id) REFERENCES owners ON DELETE CASCADE;
ALTER TABLE environment_variables RENAME workspace_id TO owner_id;
ALTER TABLE environment_variables DROP CONSTRAINT environment_variables_workspace_id_fkey,
    ADD FOREIGN KEY (owner_id) REFERENCES owners ON DELETE CASCADE;
ALTER TABLE policies RENAME workspace_id TO owner_id;
ALTER TABLE policies DROP CONSTRAINT policies_workspace_id_fkey,
    ADD FOREIGN KEY (owner_id) REFERENCES owners ON DELETE CASCADE;
ALTER TABLE endpoints RENAME workspace_id TO owner_id;
ALTER TABLE endpoints DROP CONSTRAINT endpoints_workspace_id_fkey,
    ADD FOREIGN KEY (owner_id) REFERENCES owners ON DELETE CASCADE;

CREATE FUNCTION renew_watches_of_owner() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM renew_watches(w.id) FROM owners o JOIN workspaces w ON w.name LIKE like_pattern(o.name)
    WHERE o.id = coalesce(NEW.owner_id, OLD.owner_id);
    RETURN NULL;
END $$;

DROP TRIGGER renew_watches ON connections;
DROP TRIGGER renew_watches ON variables;
CREATE TRIGGER renew_watches AFTER INSERT OR UPDATE OR DELETE ON connections
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_owner();
CREATE TRIGGER renew_watches AFTER INSERT OR UPDATE OR DELETE ON variables
    FOR EACH ROW EXECUTE FUNCTION renew_watches_of_owner();
