-- These functions stand in for the server's own that read its clock. Each has the name of the one that
-- it replaces, so that a result's column keeps its name.
CREATE SCHEMA fencesim_time;
GRANT USAGE ON SCHEMA fencesim_time TO PUBLIC;

-- The time in Unix milliseconds as of the last jump. A sequence is outside every transaction, so a
-- statement that has waited for a lock meanwhile sees it too.
CREATE SEQUENCE fencesim_time.clock;
GRANT SELECT ON SEQUENCE fencesim_time.clock TO PUBLIC;

-- The proxy sets fencesim.times before each statement: to when its transaction began, and to when it did.
-- Part 3 is always missing. The notice tells the proxy that the clock has been read.
CREATE FUNCTION fencesim_time.read(part integer) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
  times text := current_setting('fencesim.times', true);
  jumped bigint := (SELECT last_value FROM fencesim_time.clock);
  millis bigint := coalesce(nullif(split_part(times, ' ', part), '')::bigint, greatest(jumped, nullif(split_part(times, ' ', 2), '')::bigint));
BEGIN
  RAISE INFO SQLSTATE 'FSCLK';
  RETURN timestamptz 'epoch' + millis * interval '1 millisecond';
END $$;

CREATE FUNCTION fencesim_time.now() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT fencesim_time.read(1)';
CREATE FUNCTION fencesim_time.transaction_timestamp() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT fencesim_time.read(1)';
CREATE FUNCTION fencesim_time.statement_timestamp() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT fencesim_time.read(2)';
CREATE FUNCTION fencesim_time.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql VOLATILE AS 'BEGIN RETURN fencesim_time.read(3); END';
CREATE FUNCTION fencesim_time.timeofday() RETURNS text LANGUAGE sql VOLATILE
  AS $$SELECT to_char(fencesim_time.clock_timestamp(), 'Dy Mon DD HH24:MI:SS.US YYYY TZ')$$;

CREATE FUNCTION fencesim_time.rounded(digits integer) RETURNS timestamptz LANGUAGE sql STABLE
  AS $$SELECT to_timestamp(round(extract(epoch FROM fencesim_time.read(1))::numeric, digits)::float8)$$;
CREATE FUNCTION fencesim_time."current_timestamp"(integer = 6) RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT fencesim_time.rounded($1)';
CREATE FUNCTION fencesim_time."localtimestamp"(integer = 6) RETURNS timestamp LANGUAGE sql STABLE AS 'SELECT fencesim_time.rounded($1)::timestamp';
CREATE FUNCTION fencesim_time."current_time"(integer = 6) RETURNS timetz LANGUAGE sql STABLE AS 'SELECT fencesim_time.rounded($1)::timetz';
CREATE FUNCTION fencesim_time."localtime"(integer = 6) RETURNS time LANGUAGE sql STABLE AS 'SELECT fencesim_time.rounded($1)::time';
CREATE FUNCTION fencesim_time."current_date"() RETURNS date LANGUAGE sql STABLE AS 'SELECT fencesim_time.read(1)::date';

CREATE FUNCTION fencesim_time.age(timestamptz) RETURNS interval LANGUAGE sql STABLE AS 'SELECT pg_catalog.age(fencesim_time."current_date"()::timestamptz, $1)';
CREATE FUNCTION fencesim_time.age(timestamp) RETURNS interval LANGUAGE sql STABLE AS 'SELECT pg_catalog.age(fencesim_time."current_date"()::timestamp, $1)';
CREATE FUNCTION fencesim_time.age(xid) RETURNS integer LANGUAGE sql STABLE AS 'SELECT pg_catalog.age($1)';
