-- A snapshot can now be made by restoring the state of an earlier one.
ALTER TABLE snapshots DROP CONSTRAINT snapshots_cause_check,
    ADD CONSTRAINT snapshots_cause_check CHECK (cause IN ('apply', 'import', 'move', 'remove', 'restore'));
