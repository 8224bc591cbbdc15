-- The tables of the services that have no ORM to create theirs.
CREATE TABLE runs (
    id         bigserial PRIMARY KEY,
    job        text NOT NULL,
    number     integer NOT NULL,
    error      text,
    status     text NOT NULL DEFAULT 'open',
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (job, number)
);

CREATE TABLE approvals (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    run_id     bigint NOT NULL UNIQUE REFERENCES runs,
    details    jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
