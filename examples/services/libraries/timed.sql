-- The tables of the services in which time decides something.
CREATE TABLE runs (
    id           bigserial PRIMARY KEY,
    job          text NOT NULL,
    number       integer NOT NULL,
    error        text,
    status       text NOT NULL DEFAULT 'open',
    approvals    integer NOT NULL DEFAULT 0,
    leased_until timestamptz,
    sealed_at    timestamptz,
    sealed_on    date,
    sealed_epoch double precision,
    sealed_text  text,
    UNIQUE (job, number)
);

CREATE FUNCTION stamp_seal() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.sealed_at := clock_timestamp();
    NEW.sealed_on := CURRENT_DATE;
    RETURN NEW;
END $$;
CREATE TRIGGER stamp_seal BEFORE INSERT OR UPDATE ON runs FOR EACH ROW WHEN (NEW.status = 'sealed') EXECUTE FUNCTION stamp_seal();

CREATE VIEW unleased AS SELECT * FROM runs WHERE leased_until IS NULL OR leased_until < now();
