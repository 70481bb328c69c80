-- Release 0.1.0 passed some plans that their policies deny, so those that still wait are judged again.
UPDATE workspaces SET policy_revision = policy_revision + 1 WHERE id IN (SELECT workspace_id FROM policies);
