-- The feeds that users define for their own tables.
CREATE SEQUENCE backroom.user_feed_version;

CREATE TABLE backroom.user_feed (
    name       text COLLATE "C" PRIMARY KEY, -- its staging table is rms.if_NAME
    version    bigint NOT NULL DEFAULT nextval('backroom.user_feed_version'),
    definition jsonb NOT NULL -- userfeed.Definition
);

-- What the functions in a stored expression may do: see userfeed.traits. The tree is
-- read because pg_depend leaves out PostgreSQL's own functions, such as nextval.
CREATE FUNCTION backroom.traits_of(tree text) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT json_build_object(
        'draws',    coalesce(bool_or(p.oid = 'pg_catalog.nextval(regclass)'::regprocedure), false),
        'volatile', coalesce(bool_or(provolatile = 'v'), false),
        'opaque',   coalesce(bool_or(provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace AND lanname NOT IN ('c', 'internal')), false))
      FROM regexp_matches(tree, ':(?:op)?funcid (\d+)', 'g') found (ids)
      JOIN pg_proc p ON p.oid = ids[1]::oid JOIN pg_language l ON l.oid = prolang
$$;
REVOKE ALL ON FUNCTION backroom.traits_of FROM PUBLIC;

-- Binary COPY does not name its types, so a body that was read before a sync retyped a column could be staged as
-- other values: the bytes of a bigint 5 are a numeric 0. Call it after the COPY, whose lock keeps the answer true.
CREATE PROCEDURE backroom.expect_types(staging regclass, names name[], types regtype[]) LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM unnest(names, types) sent (name, type) JOIN pg_attribute ON (attrelid, attname) = (staging, name) WHERE atttypid <> type) THEN
        RAISE undefined_column USING MESSAGE = format('a column of %s has changed its type', staging);
    END IF;
END $$;
REVOKE ALL ON PROCEDURE backroom.expect_types FROM PUBLIC;
