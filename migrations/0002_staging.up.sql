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
    PRIMARY KEY (row_id, staging_table)
);
CREATE INDEX ON rms.unreadable_row (load_id);

-- Every staging row that left, or was replaced, other than by promotion.
CREATE TABLE rms.archived_row (
    archive_id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    row_id           bigint NOT NULL,
    load_id          bigint,
    archive_datetime timestamptz NOT NULL DEFAULT now(),
    staging_table    text COLLATE "C" NOT NULL,
    reason           text NOT NULL CHECK (reason IN ('deleted', 'superseded', 'overwritten')),
    archived_by      text NOT NULL DEFAULT coalesce(nullif(current_setting('backroom.actor', true), ''), session_user),
    row_data         jsonb NOT NULL
);
CREATE INDEX ON rms.archived_row (load_id);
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
               SELECT $1, %2$s, count(*), min(%1$I), min(create_datetime) FROM new_rows GROUP BY 2$q$,
            id_column, code, CASE TG_OP WHEN 'UPDATE' THEN 'ON CONFLICT DO NOTHING' END) USING TG_TABLE_NAME::text;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        EXECUTE format(
            $q$WITH archived AS (
                   INSERT INTO rms.archived_row (staging_table, row_id, load_id, reason, row_data)
                   SELECT $1, %1$I, load_id, $2, to_jsonb(old_rows) FROM old_rows)
               INSERT INTO backroom.tally (staging_table, error_code, removed)
               SELECT $1, %2$s, count(*) FROM old_rows GROUP BY 2$q$,
            id_column, code)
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
            create_datetime timestamptz DEFAULT now()
        ) PARTITION BY LIST (%3$I);

        -- Upkeep vacuums this one, because its BRIN summaries must be dropped straight after.
        CREATE TABLE backroom.%5$I PARTITION OF rms.%1$I DEFAULT WITH (autovacuum_enabled = false);
        CREATE INDEX %8$I ON backroom.%5$I USING brin (%2$I, load_id) WITH (pages_per_range = 128);

        CREATE TABLE backroom.%6$I PARTITION OF rms.%1$I FOR VALUES IN ('R');
        CREATE INDEX ON backroom.%6$I (%2$I);
        CREATE INDEX ON backroom.%6$I (load_id);
        CREATE INDEX ON backroom.%6$I (error_code);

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
