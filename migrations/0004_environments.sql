-- What keeps one environment apart from another.

ALTER TABLE workspaces
    -- The value of terraform.workspace. Null stands for the workspace's name.
    ADD terraform_workspace text,
    -- The serial of the file that was last imported.
    ADD imported_serial     bigint,
    -- Whether absolute paths hold the real names of the folders.
    ADD named_root          boolean NOT NULL DEFAULT true;

-- Their documents go on seeing the value that they have seen.
UPDATE workspaces SET terraform_workspace = name WHERE serial > 0 OR applied;

-- Their objects may have been made from paths without those names.
UPDATE workspaces SET named_root = false WHERE documents IS NOT NULL;

-- A first import goes on from its file's serial. Of a later one, that serial is not known.
UPDATE workspaces w SET imported_serial = (
    SELECT min(serial) - 1 FROM snapshots WHERE workspace_id = w.id AND cause = 'import' HAVING count(*) = 1
);
