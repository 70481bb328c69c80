-- What keeps a call in flight from being thrown away.

-- The id of the journal's latest commit, so that one whose answer was lost is not made twice.
ALTER TABLE workspaces ADD last_commit uuid;

-- Whether a second cancel has asked the calls in flight to stop.
ALTER TABLE applies ADD interrupted boolean NOT NULL DEFAULT false;
