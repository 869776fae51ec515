-- The machinery that every staging table shares. docs/architecture.md has the reasons.
CREATE SCHEMA IF NOT EXISTS rms;

CREATE SEQUENCE backroom.load_id;

CREATE TABLE rms.load (
    load_id         bigint PRIMARY KEY,
    rows_received   bigint NOT NULL,
    rows_refused    bigint NOT NULL,
    first_row_id    bigint NOT NULL,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    staging_table   text COLLATE "C" NOT NULL,
    client_id       text COLLATE "C" NOT NULL,
    idempotency_key text COLLATE "C",
    errors          jsonb -- as in the receipt, to answer a retry
);
CREATE INDEX ON rms.load (client_id, load_id);

-- The first load of each large body, to recognise a resend that has no key.
CREATE TABLE backroom.load_body (
    fingerprint bytea PRIMARY KEY,
    load_id     bigint NOT NULL
);

-- Row ids that senders chose. They outlive their rows, so that none is used twice.
CREATE TABLE backroom.supplied_id (
    row_id          bigint NOT NULL,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    staging_table   text COLLATE "C" NOT NULL,
    CONSTRAINT a_supplied_id_is_used_once PRIMARY KEY (row_id, staging_table)
);

-- Rows that did not fit their staging table's types, kept as they were sent.
CREATE TABLE rms.unreadable_row (
    row_id          bigint NOT NULL,
    load_id         bigint NOT NULL,
    row_no          bigint NOT NULL,
    store           bigint,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    staging_table   text COLLATE "C" NOT NULL,
    item            text COLLATE "C",
    error_code      text COLLATE "C" NOT NULL DEFAULT 'UNREADABLE', -- or HELD, for a message
    error_detail    text NOT NULL,
    as_sent         text NOT NULL,
    -- By column, each value as text, or null where it did not fit. Null if the row could not be split into values.
    as_read         jsonb,
    PRIMARY KEY (row_id, staging_table)
);
CREATE INDEX ON rms.unreadable_row (load_id, row_id);
CREATE INDEX ON rms.unreadable_row (staging_table, error_code, row_id);

-- Every staging row that left, or was replaced, other than by promotion.
CREATE TABLE rms.archived_row (
    archive_id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    row_id           bigint NOT NULL,
    load_id          bigint,
    batch_id         bigint, -- that had rejected it
    archive_datetime timestamptz NOT NULL DEFAULT now(),
    staging_table    text COLLATE "C" NOT NULL,
    reason           text NOT NULL CHECK (reason IN ('deleted', 'superseded', 'overwritten')),
    archived_by      text NOT NULL DEFAULT coalesce(nullif(current_setting('backroom.actor', true), ''), session_user),
    row_data         jsonb NOT NULL
);
CREATE INDEX ON rms.archived_row (load_id) WHERE reason <> 'overwritten';
CREATE INDEX ON rms.archived_row (batch_id) WHERE batch_id IS NOT NULL;
CREATE INDEX ON rms.archived_row (row_id);

-- Changes to the number of rows in staging. Their sum is the exact count, with no
-- scan; writers only append, so they never wait for each other. Upkeep folds them.
CREATE TABLE backroom.tally (
    added         bigint NOT NULL DEFAULT 0,
    removed       bigint NOT NULL DEFAULT 0,
    lowest_id     bigint,      -- of the added rows
    oldest        timestamptz, -- of the added rows
    staging_table text COLLATE "C" NOT NULL,
    error_code    text COLLATE "C" -- null for waiting rows, '' for rows rejected by hand with no code
);

CREATE TABLE backroom.staging_history (
    staging_table   text COLLATE "C" NOT NULL,
    sample_datetime timestamptz NOT NULL,
    waiting         bigint NOT NULL,
    PRIMARY KEY (staging_table, sample_datetime)
);

-- Keeps the tally and the archive right for statements that name a staging table.
-- Loading and promotion name its partitions, which skips this, and keep their own tally.
-- Arguments: the id column, the state column.
CREATE FUNCTION backroom.account_for_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    id_column CONSTANT text := TG_ARGV[0];
    code      CONSTANT text := format($q$CASE WHEN %I = 'R' THEN coalesce(error_code, '') END$q$, TG_ARGV[1]);
BEGIN
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        EXECUTE format(
            $q$WITH supplied AS (
                   INSERT INTO backroom.supplied_id (staging_table, row_id)
                   SELECT $1, %1$I FROM new_rows WHERE %1$I < 1000000000000 %3$s)
               INSERT INTO backroom.tally (staging_table, error_code, added, lowest_id, oldest)
               SELECT $1, %2$s, count(*), min(%1$I), min(coalesce(retry_datetime, create_datetime)) FROM new_rows GROUP BY 2$q$,
            id_column, code, CASE TG_OP WHEN 'UPDATE' THEN 'ON CONFLICT DO NOTHING' END) USING TG_TABLE_NAME::text;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        EXECUTE format(
            $q$WITH archived AS (
                   INSERT INTO rms.archived_row (staging_table, row_id, load_id, batch_id, reason, row_data)
                   SELECT $1, %1$I, load_id, CASE WHEN %3$I = 'R' THEN error_batch_id END, $2, to_jsonb(old_rows.*) FROM old_rows)
               INSERT INTO backroom.tally (staging_table, error_code, removed)
               SELECT $1, %2$s, count(*) FROM old_rows GROUP BY 2$q$,
            id_column, code, TG_ARGV[1])
        USING TG_TABLE_NAME::text, CASE TG_OP WHEN 'UPDATE' THEN 'overwritten'
            ELSE coalesce(nullif(current_setting('backroom.reason', true), ''), 'deleted') END;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION backroom.account_for_unreadable_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
BEGIN
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        INSERT INTO backroom.tally (staging_table, error_code, added)
        SELECT staging_table, error_code, count(*) FROM new_rows GROUP BY 1, 2;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        INSERT INTO backroom.tally (staging_table, error_code, removed)
        SELECT staging_table, error_code, count(*) FROM old_rows GROUP BY 1, 2;
    END IF;
    IF TG_OP = 'DELETE' THEN
        INSERT INTO rms.archived_row (staging_table, row_id, load_id, reason, row_data)
        SELECT staging_table, row_id, load_id, coalesce(nullif(current_setting('backroom.reason', true), ''), 'deleted'), to_jsonb(old_rows)
          FROM old_rows;
    END IF;
    RETURN NULL;
END $$;

-- TRUNCATE shows its rows to no trigger, so they are deleted first.
CREATE FUNCTION backroom.delete_before_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('DELETE FROM %I.%I', TG_TABLE_SCHEMA, TG_TABLE_NAME);
    RETURN NULL;
END $$;

CREATE TRIGGER inserted AFTER INSERT ON rms.unreadable_row REFERENCING NEW TABLE AS new_rows
    EXECUTE FUNCTION backroom.account_for_unreadable_rows();
CREATE TRIGGER updated AFTER UPDATE ON rms.unreadable_row REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    EXECUTE FUNCTION backroom.account_for_unreadable_rows();
CREATE TRIGGER deleted AFTER DELETE ON rms.unreadable_row REFERENCING OLD TABLE AS old_rows
    EXECUTE FUNCTION backroom.account_for_unreadable_rows();
CREATE TRIGGER truncated BEFORE TRUNCATE ON rms.unreadable_row
    EXECUTE FUNCTION backroom.delete_before_truncate();

-- Creates rms.NAME with two partitions: backroom.NAME_waiting, which has no B-tree
-- to slow loading, and backroom.NAME_rejected, which no batch has to read through.
CREATE PROCEDURE backroom.create_staging_table(name text, id_column text, state_column text, business_columns text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TABLE rms.%1$I (
            -- Each value of the sequence reserves ten ids: see postgres.IDsPerBlock.
            %2$I bigint GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME rms.%7$I START 1000000000000 INCREMENT 10),
            %4$s,
            load_id         bigint,
            %3$I            text COLLATE "C" DEFAULT 'N',
            error_code      text COLLATE "C",
            error_msg       text,
            error_detail    text,
            create_datetime timestamptz DEFAULT now(),
            error_batch_id  bigint,     -- that rejected it
            retry_datetime  timestamptz -- when it last went from rejected to waiting
        ) PARTITION BY LIST (%3$I);

        -- Upkeep vacuums this one, because its BRIN summaries must be dropped straight after.
        CREATE TABLE backroom.%5$I PARTITION OF rms.%1$I DEFAULT WITH (autovacuum_enabled = false);
        CREATE INDEX %8$I ON backroom.%5$I USING brin (%2$I, load_id) WITH (pages_per_range = 128);

        CREATE TABLE backroom.%6$I PARTITION OF rms.%1$I FOR VALUES IN ('R');
        -- Each index costs a rejection as much as posting the row would. A column after the id costs
        -- little, and a filter on it reads the index and not the table.
        CREATE INDEX ON backroom.%6$I (%2$I, error_batch_id);
        CREATE INDEX ON backroom.%6$I (load_id, %2$I);
        CREATE INDEX ON backroom.%6$I (error_code, %2$I);

        CREATE TRIGGER inserted AFTER INSERT ON rms.%1$I REFERENCING NEW TABLE AS new_rows
            EXECUTE FUNCTION backroom.account_for_rows(%2$L, %3$L);
        CREATE TRIGGER updated AFTER UPDATE ON rms.%1$I REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
            EXECUTE FUNCTION backroom.account_for_rows(%2$L, %3$L);
        CREATE TRIGGER deleted AFTER DELETE ON rms.%1$I REFERENCING OLD TABLE AS old_rows
            EXECUTE FUNCTION backroom.account_for_rows(%2$L, %3$L);
        CREATE TRIGGER truncated BEFORE TRUNCATE ON rms.%1$I
            EXECUTE FUNCTION backroom.delete_before_truncate();
        $q$, name, id_column, state_column, business_columns,
        name || '_waiting', name || '_rejected', name || '_ids', name || '_waiting_brin');
END $$;

-- Rejections that master data can cure: those of one code, and how they match a master row.
-- In the SQL, r is the rejected row and m is the master row. Package requeue has the rest.
CREATE TABLE backroom.awaited_master (
    awaited_id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    staging_table  text COLLATE "C" NOT NULL,
    error_code     text COLLATE "C" NOT NULL,
    rejected       text NOT NULL,   -- the predicate of the index that finds them
    master         regclass NOT NULL,
    master_columns text[] NOT NULL, -- all that the SQL reads of m
    via            text NOT NULL,   -- joins that lead from m to r
    matches        text NOT NULL,
    on_update      boolean NOT NULL,
    watched        boolean NOT NULL -- by a trigger. If not, every run must look
);

-- Master rows that a feed's rejections have yet to be compared with.
CREATE TABLE backroom.arrival (
    arrival_id  bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    awaited_id  bigint NOT NULL,
    master_rows jsonb -- null: compare every rejection with the master table itself
);

-- An arrival is noted even when nothing is rejected, because a batch may be about to
-- commit a rejection. Its rows are listed only where that is the smaller side to read.
CREATE FUNCTION backroom.note_arrivals() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    most_listed CONSTANT bigint := 100000;
    arrivals    CONSTANT bigint := (SELECT count(*) FROM (SELECT FROM arrived LIMIT most_listed) a);
    awaited record;
    listed  jsonb;
BEGIN
    FOR awaited IN
        SELECT awaited_id, master_columns, t.rejections FROM backroom.awaited_master
          LEFT JOIN (SELECT staging_table, error_code, sum(added - removed) AS rejections FROM backroom.tally GROUP BY 1, 2) t
               USING (staging_table, error_code)
         WHERE master = TG_RELID AND arrivals > 0 AND (on_update OR TG_OP = 'INSERT')
    LOOP
        listed := NULL;
        IF arrivals < awaited.rejections AND arrivals < most_listed THEN
            BEGIN
                EXECUTE format('SELECT jsonb_agg(m.*) FROM (SELECT %s FROM arrived) m',
                    (SELECT string_agg(quote_ident(c), ', ') FROM unnest(awaited.master_columns) c)) INTO listed;
            EXCEPTION WHEN undefined_column THEN
                NULL; -- a user's table was altered, which must not stop its own writers
            END;
        END IF;
        INSERT INTO backroom.arrival (awaited_id, master_rows) VALUES (awaited.awaited_id, listed);
    END LOOP;
    RETURN NULL;
END $$;

-- Declares that rows rejected with a code are to be judged again when a master row arrives.
-- row_columns are expressions on the staging table. They are indexed and, unless matches
-- says otherwise, must equal master_columns.
CREATE PROCEDURE backroom.await_master(staging_table text, error_code text, row_columns text[], master regclass, master_columns text[],
    matches text DEFAULT NULL, via text DEFAULT '', on_update boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
    -- Not "=", which a planner with old statistics would answer from the index on error_code, for each master row.
    rejected CONSTANT text := format('error_code IS NOT DISTINCT FROM %L', error_code);
    watched  CONSTANT boolean := has_table_privilege(master, 'TRIGGER') AND (SELECT relkind = 'r' FROM pg_class WHERE oid = master);
    indexed  text;
    equal    text;
    event    text;
BEGIN
    -- In the master's collation, one comparison can use the index of either side.
    SELECT string_agg(format('((%s)%s)', expression, collated), ', ' ORDER BY n),
           string_agg(format('(%s)%s = m.%I', expression, collated, attname), ' AND ' ORDER BY n) FILTER (WHERE attname IS NOT NULL)
      INTO indexed, equal
      FROM unnest(row_columns) WITH ORDINALITY c (expression, n)
      LEFT JOIN pg_attribute ON attrelid = master AND attname = master_columns[n] AND matches IS NULL,
           LATERAL (SELECT CASE WHEN attcollation <> 0 THEN ' COLLATE ' || attcollation::regcollation END AS collated) l;
    -- The name leaves out a collation that is the column's own, so that equal indexes are made once.
    EXECUTE format('CREATE INDEX IF NOT EXISTS %I ON backroom.%I (%s) WHERE %s',
        'awaiting_' || md5(staging_table || error_code || replace(indexed, ' COLLATE "C"', '')), staging_table || '_rejected', indexed, rejected);

    FOREACH event IN ARRAY CASE WHEN NOT watched THEN '{}' WHEN on_update THEN '{insert,update}' ELSE '{insert}' END::text[] LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = master AND tgname = 'backroom_arrival_by_' || event);
        EXECUTE format('CREATE TRIGGER backroom_arrival_by_%1$s AFTER %1$s ON %2$s REFERENCING NEW TABLE AS arrived
                        EXECUTE FUNCTION backroom.note_arrivals()', event, master);
        -- A large chunk is inserted with ordinary triggers off.
        IF (SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = master) THEN
            EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER backroom_arrival_by_%s', master, event);
        END IF;
    END LOOP;

    WITH declared AS (
        INSERT INTO backroom.awaited_master (staging_table, error_code, rejected, master, master_columns, via, matches, on_update, watched)
        VALUES (staging_table, error_code, rejected, master, master_columns, via, coalesce(matches, equal), on_update, watched)
        RETURNING awaited_id)
    INSERT INTO backroom.arrival (awaited_id) TABLE declared; -- for what came while nobody watched
END $$;

-- Undoes await_master for one staging table. A trigger that only the master's owner could drop is left, and does nothing.
CREATE PROCEDURE backroom.forget_masters(forgotten text)
LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    DELETE FROM backroom.awaited_master WHERE staging_table = forgotten;
    FOR statement IN
        SELECT format('DROP INDEX %s', indexrelid::regclass) FROM pg_index JOIN pg_class ON oid = indexrelid
         WHERE indrelid = to_regclass(format('backroom.%I', forgotten || '_rejected')) AND starts_with(relname, 'awaiting_')
        UNION ALL
        SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
         WHERE tgfoid = 'backroom.note_arrivals'::regproc AND pg_has_role(relowner, 'USAGE')
           AND NOT EXISTS (SELECT FROM backroom.awaited_master WHERE master = tgrelid)
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

REVOKE ALL ON ALL ROUTINES IN SCHEMA backroom FROM PUBLIC;

CREATE TABLE rms.audit (
    audit_id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    actor           text COLLATE "C" NOT NULL,
    action          text COLLATE "C" NOT NULL,
    subject         text COLLATE "C" NOT NULL,
    reason          text,
    detail          jsonb
);
CREATE INDEX ON rms.audit (subject, audit_id);
