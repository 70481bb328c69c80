-- A revocation goes on to the tokens that the revoked one has issued.
CREATE INDEX tokens_by_issuer ON tokens (issued_by);
