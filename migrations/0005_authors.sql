-- Who has written a change on a bound branch that is not applied yet. None of them approves it.
CREATE TABLE unapplied_authors (
    workspace_id uuid NOT NULL REFERENCES bindings ON DELETE CASCADE,
    login        text NOT NULL,
    -- When their latest change was seen. A plan of the branch from then on has it.
    seen_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, login)
);

INSERT INTO unapplied_authors
SELECT p.workspace_id, p.author, max(p.created_at)
FROM plans p JOIN heads h ON h.id = p.head_id
WHERE h.pull_request IS NULL AND p.author IS NOT NULL AND NOT EXISTS (
    SELECT FROM plans later JOIN applies a ON a.plan_id = later.id
    WHERE later.workspace_id = p.workspace_id AND later.head_id = p.head_id AND later.id >= p.id
        AND a.status = 'succeeded'
)
GROUP BY p.workspace_id, p.author;
