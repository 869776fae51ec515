-- The order in which rows arrived, and what else a staged row carries beside its sender's values.

-- TRUNCATE ... RESTART IDENTITY would make new rows seem older than those before, and give them ids
-- that tran_data has already. It resets the sequence between the two times that this runs.
CREATE FUNCTION backroom.keep_ids_rising() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    ids  CONSTANT regclass := format('rms.%I', TG_TABLE_NAME || '_ids');
    kept CONSTANT text := 'backroom.next_id_' || ids::oid;
BEGIN
    IF TG_WHEN = 'BEFORE' THEN
        PERFORM set_config(kept, nextval(ids)::text, true);
    ELSE
        PERFORM setval(ids, greatest(current_setting(kept)::bigint, nextval(ids)));
    END IF;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION backroom.keep_ids_rising FROM PUBLIC;

-- The two defaults are on the table that plain SQL names. Backroom writes to its partitions, and pays for neither.
CREATE PROCEDURE backroom.add_own_columns(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        ALTER TABLE rms.%1$I
            ADD backroom_arrival     bigint,      -- its place in the order of arrival; null where that is its id
            ADD backroom_transaction timestamptz, -- of a row that came by SQL: when its transaction began
            ADD backroom_sent_empty  text,        -- of an upsert: the columns sent with no value, between commas
            ADD backroom_forced      boolean,     -- an operator has overruled the suspicion that it is a resend
            ADD backroom_withheld    text;        -- the part of error_detail that its sender may not read
        ALTER TABLE ONLY rms.%1$I
            ALTER backroom_arrival SET DEFAULT nextval(%2$L),
            ALTER backroom_transaction SET DEFAULT now();
        -- So that the right to insert is all that a role needs.
        GRANT USAGE ON SEQUENCE %2$s TO PUBLIC;
        CREATE TRIGGER ids_noted BEFORE TRUNCATE ON rms.%1$I EXECUTE FUNCTION backroom.keep_ids_rising();
        CREATE TRIGGER ids_kept AFTER TRUNCATE ON rms.%1$I EXECUTE FUNCTION backroom.keep_ids_rising()
        $q$, name, format('rms.%I', name || '_ids'));
END $$;

ALTER PROCEDURE backroom.create_staging_table RENAME TO create_staging_partitions;

CREATE PROCEDURE backroom.create_staging_table(name text, id_column text, state_column text, business_columns text)
LANGUAGE plpgsql AS $$
BEGIN
    CALL backroom.create_staging_partitions(name, id_column, state_column, business_columns);
    CALL backroom.add_own_columns(name);
END $$;

REVOKE ALL ON PROCEDURE backroom.add_own_columns, backroom.create_staging_table FROM PUBLIC;

-- Rows that are staged already. One whose sender chose its id takes the id that its load
-- reserved or, if it came by SQL, follows the last row or load that was staged before it.
DO $$
DECLARE
    staging record;
    part    text;
BEGIN
    FOR staging IN
        SELECT c.relname AS name, a.attname AS id
          FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attidentity <> ''
         WHERE c.relnamespace = 'rms'::regnamespace AND c.relkind = 'p'
           AND to_regclass(format('backroom.%I', c.relname || '_waiting')) IS NOT NULL
    LOOP
        CALL backroom.add_own_columns(staging.name);
        FOREACH part IN ARRAY ARRAY[staging.name || '_waiting', staging.name || '_rejected'] LOOP
            EXECUTE format($q$
                UPDATE backroom.%1$I SET backroom_transaction = create_datetime WHERE load_id IS NULL;

                WITH staged (id, own_id, load_id, at) AS (
                    SELECT %3$I, CASE WHEN %3$I >= 1000000000000 THEN %3$I END, load_id, create_datetime FROM rms.%2$I
                    UNION ALL
                    SELECT NULL, first_row_id, NULL, create_datetime FROM rms.load WHERE staging_table = %2$L
                ), placed AS (
                    SELECT id, load_id, max(own_id) OVER (ORDER BY at) AS latest FROM staged
                )
                UPDATE backroom.%1$I r SET backroom_arrival = coalesce(l.first_row_id, p.latest + 1, r.%3$I)
                  FROM placed p LEFT JOIN rms.load l USING (load_id)
                 WHERE r.%3$I < 1000000000000 AND r.%3$I = p.id
                $q$, part, staging.name, staging.id);
        END LOOP;
    END LOOP;
END $$;

-- When the staging row behind each arrived. Null where that is its row_id.
ALTER TABLE rms.ordloc ADD backroom_arrival bigint;
ALTER TABLE rms.price_change ADD backroom_arrival bigint;
UPDATE rms.ordloc o SET backroom_arrival = first_row_id FROM rms.load l WHERE l.load_id = o.load_id AND row_id < 1000000000000;
UPDATE rms.price_change p SET backroom_arrival = first_row_id FROM rms.load l
 WHERE l.load_id = p.load_id AND row_id < 1000000000000;

-- A running promotion now replaces an earlier one with the same dates. promotion_execute sees to that when it starts it again.
UPDATE rms.price_change later SET status = 'pending'
 WHERE status = 'active' AND EXISTS (
       SELECT FROM rms.price_change earlier
        WHERE (earlier.loc, earlier.item, earlier.effective_date, earlier.status) = (later.loc, later.item, later.effective_date, 'active')
          AND earlier.end_date IS NOT DISTINCT FROM later.end_date AND earlier.unit_retail <> later.unit_retail
          AND coalesce(earlier.backroom_arrival, earlier.row_id) < coalesce(later.backroom_arrival, later.row_id));

-- Values of promoted rows that did not take effect. Each chunk appends its own counts.
CREATE TABLE backroom.ignored_value (
    load_id      bigint NOT NULL,
    rows         bigint NOT NULL,
    new_rows     bigint NOT NULL, -- those of them that no other column counts
    first_row_id bigint NOT NULL,
    column_name  text COLLATE "C" NOT NULL,
    advice       text NOT NULL
);
CREATE INDEX ON backroom.ignored_value (load_id);

-- A STABLE function reads with its caller's snapshot, in which a table is empty if ALTER TABLE has rewritten it
-- meanwhile. A VOLATILE one takes its own, once it has the lock. today() stays STABLE, so that an index can use it.
CREATE FUNCTION backroom.read_today() RETURNS date LANGUAGE sql VOLATILE
RETURN (SELECT (now() AT TIME ZONE coalesce(time_zone, 'UTC'))::date FROM rms.system_options);
CREATE OR REPLACE FUNCTION backroom.today() RETURNS date LANGUAGE sql STABLE RETURN backroom.read_today();
ALTER FUNCTION backroom.is_ranged VOLATILE;
