-- Upserts that never undo newer values, and can empty a column.

-- Which columns promoted rows have set, by the hash of their key. Each chunk appends its own.
CREATE TABLE backroom.upsert_log (
    batch_id      bigint NOT NULL,   -- 0 once purge has merged it
    last_arrival  bigint NOT NULL,
    staging_table text COLLATE "C" NOT NULL,
    columns       text[] COLLATE "C" NOT NULL,
    keys          bigint[] NOT NULL,
    arrivals      bigint[] NOT NULL  -- one for each key
);
-- Hashes do not compress, and trying would slow every chunk.
ALTER TABLE backroom.upsert_log ALTER keys SET STORAGE EXTERNAL, ALTER arrivals SET STORAGE EXTERNAL;
CREATE INDEX ON backroom.upsert_log (staging_table, last_arrival);

-- The columns that later rows have set so far for the key of a rejected or unreadable row.
CREATE TABLE backroom.overtaken_row (
    row_id        bigint NOT NULL,
    key           bigint NOT NULL,
    staging_table text COLLATE "C" NOT NULL,
    columns       text[] COLLATE "C" NOT NULL,
    PRIMARY KEY (row_id, staging_table)
);

-- The hash of an unreadable row's key, as package promote works it out. Null if the key could not be read.
CREATE FUNCTION backroom.key_hash(as_read jsonb, key text[], upper_case text[]) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    parts text := '';
    name  text;
BEGIN
    FOREACH name IN ARRAY key LOOP
        parts := parts || CASE WHEN name = ANY(upper_case) THEN upper(as_read->>name) ELSE as_read->>name END
                       || chr(31);
    END LOOP;
    RETURN ('x' || left(encode(sha256(convert_to(parts, 'UTF8')), 'hex'), 16))::bit(64)::bigint;
END $$;

-- Lets a feed's unreadable rows be found by key. With no key, it only drops the index.
CREATE PROCEDURE backroom.index_unreadable_keys(name text, key text[], upper_case text[] DEFAULT '{}')
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP INDEX IF EXISTS rms.%I', name || '_unreadable');
    IF cardinality(key) > 0 THEN
        EXECUTE format('CREATE INDEX %I ON rms.unreadable_row (backroom.key_hash(as_read, %L, %L))
                         WHERE staging_table || '''' = %L', name || '_unreadable', key, upper_case, name);
    END IF;
END $$;

-- Adds the column that names the columns to empty. The roles that may insert rows may fill it.
CREATE PROCEDURE backroom.add_clear_column(name text, clear_column text) LANGUAGE plpgsql AS $$
DECLARE
    writer regrole;
BEGIN
    EXECUTE format('ALTER TABLE rms.%I ADD %I text COLLATE "C"', name, clear_column);
    FOR writer IN
        SELECT DISTINCT grantee FROM pg_attribute, aclexplode(attacl)
         WHERE attrelid = format('rms.%I', name)::regclass AND privilege_type = 'INSERT' AND grantee <> 0
    LOOP
        EXECUTE format('GRANT INSERT (%I) ON rms.%I TO %s', clear_column, name, writer);
    END LOOP;
END $$;

REVOKE ALL ON PROCEDURE backroom.index_unreadable_keys, backroom.add_clear_column FROM PUBLIC;

CALL backroom.add_clear_column('if_item', 'clear_columns');
CALL backroom.add_clear_column('if_item_loc', 'clear_columns');
CALL backroom.add_clear_column('if_store_day', 'clear_columns');
CALL backroom.add_clear_column('if_order', 'clear_columns');

-- Nothing has recorded what was set after the rows that are unreadable now. Where the stored row was written
-- after such a row arrived, or may have been, all its values count as newer.
-- Rejected rows need nothing: a later row would have discarded them.
-- sources has the production table's name for each staged column, where that differs.
CREATE PROCEDURE pg_temp.log_the_past(name text, production text, key text[], upper_case text[], sources jsonb)
LANGUAGE plpgsql AS $$
DECLARE
    id_column text := (SELECT attname FROM pg_attribute
                        WHERE attrelid = ('rms.' || name)::regclass AND attidentity <> '');
    same_key  text;
BEGIN
    CALL backroom.index_unreadable_keys(name, key, upper_case);
    BEGIN
        SELECT string_agg(format('p.%I = %s(u.as_read->>%L)::%s', attname,
                   CASE WHEN part = ANY(upper_case) THEN 'upper' END, part, format_type(atttypid, atttypmod)), ' AND ')
          INTO same_key
          FROM unnest(key) part
          JOIN pg_attribute ON attrelid = production::regclass AND attname = coalesce(sources->>part, part);
        EXECUTE format($q$
            WITH known AS (
                SELECT u.row_id, backroom.key_hash(u.as_read, $2, $3) AS key, ARRAY(
                           SELECT attname::text FROM pg_attribute
                            WHERE attrelid = ('rms.' || $1)::regclass AND attname <> ALL($2)
                              AND to_jsonb(p.*)->coalesce($4->>attname, attname) <> 'null') AS columns
                  FROM rms.unreadable_row u JOIN rms.load l USING (load_id) JOIN %1$s p ON %2$s
                 WHERE u.staging_table = $1
                   -- A restore gives all rows one age. The stored values may then be the newer, so they stay.
                   AND age(p.xmin) <= age(u.xmin)
                   -- Some row has arrived since, and none from before still waits.
                   AND (u.row_no < l.rows_received OR u.row_id < (SELECT last_value FROM rms.%3$I))
                   AND (u.row_id > (SELECT min(coalesce(backroom_arrival, %4$I)) FROM backroom.%5$I)) IS NOT TRUE)
            INSERT INTO backroom.upsert_log (batch_id, last_arrival, staging_table, columns, keys, arrivals)
            SELECT 0, max(row_id) + 1, $1, columns, array_agg(key), array_agg(row_id + 1)
              FROM known GROUP BY columns, row_id / 100000
            $q$, production, same_key, name || '_ids', id_column, name || '_waiting')
        USING name, key, upper_case, sources;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR syntax_error_or_access_rule_violation
                   OR invalid_schema_name OR feature_not_supported THEN
        NULL; -- a user's table has changed or gone, or a key does not fit it, so nothing can be known
    END;
END $$;

CALL pg_temp.log_the_past('if_store', 'rms.store', '{store}', '{}', '{}');
CALL pg_temp.log_the_past('if_item', 'rms.item_master', '{item}', '{}', '{}');
CALL pg_temp.log_the_past('if_item_loc', 'rms.item_loc', '{loc,item}', '{}', '{}');
CALL pg_temp.log_the_past('if_pack_item', 'rms.packitem', '{pack_no,item}', '{}', '{}');
CALL pg_temp.log_the_past('if_supplier', 'rms.sups', '{supplier}', '{}', '{}');
CALL pg_temp.log_the_past('if_currency_rate', 'rms.currency_rates',
    '{currency_code,effective_date}', '{currency_code}', '{}');
CALL pg_temp.log_the_past('if_store_day', 'rms.store_close', '{store,tran_date}', '{}', '{}');

DO $$
DECLARE
    feed  record;
    clear text;
BEGIN
    FOR feed IN
        SELECT name, 'if_' || name AS staging,
               format('%I.%I', definition->>'schema', definition->>'table') AS production,
               ARRAY(SELECT jsonb_array_elements_text(definition->'key')) AS key,
               (SELECT jsonb_object_agg(c->>'name', c->>'source')
                  FROM jsonb_array_elements(definition->'columns') c) AS sources
          FROM backroom.user_feed WHERE definition->'key'->0 IS NOT NULL
    LOOP
        CALL pg_temp.log_the_past(feed.staging, feed.production, feed.key, '{}', feed.sources);
        clear := 'clear_columns';
        WHILE feed.sources ? clear LOOP -- the table's own column keeps its name
            clear := clear || '_';
        END LOOP;
        CALL backroom.add_clear_column(feed.staging, clear);
        UPDATE backroom.user_feed
           SET definition = definition || jsonb_build_object('clear_column', clear), version = DEFAULT
         WHERE name = feed.name;
    END LOOP;
END $$;

DROP PROCEDURE pg_temp.log_the_past;

-- The totals that a day will have once its waiting closes are promoted.
CREATE VIEW backroom.waiting_close AS
SELECT tran_date, store,
       CASE WHEN w.total_lines IS NULL THEN c.total_lines ELSE w.total_lines[1] END AS total_lines,
       CASE WHEN w.total_units IS NULL THEN c.total_units ELSE w.total_units[1] END AS total_units,
       CASE WHEN w.total_retail IS NULL THEN c.total_retail ELSE w.total_retail[1] END AS total_retail,
       staged
  FROM (SELECT tran_date, store,
               array_agg(total_lines ORDER BY arrival DESC)
                   FILTER (WHERE total_lines IS NOT NULL OR clear_columns ~* '\mtotal_lines\M') AS total_lines,
               array_agg(total_units ORDER BY arrival DESC)
                   FILTER (WHERE total_units IS NOT NULL OR clear_columns ~* '\mtotal_units\M') AS total_units,
               array_agg(total_retail ORDER BY arrival DESC)
                   FILTER (WHERE total_retail IS NOT NULL OR clear_columns ~* '\mtotal_retail\M') AS total_retail,
               coalesce(min(create_datetime), now()) AS staged
          FROM backroom.if_store_day_waiting, LATERAL coalesce(backroom_arrival, store_day_id) arrival GROUP BY 1, 2) w
  LEFT JOIN rms.store_close c USING (tran_date, store);

-- As in migration 10, but with those totals, and the lines of backroom.repeated_sale are not received twice.
-- History is read in the order of the result, so a page costs the same however much there is. That takes both ORDER BYs.
CREATE OR REPLACE VIEW backroom.store_days AS
WITH unposted AS NOT MATERIALIZED (
    SELECT tran_date, store, status, error_code, nullif(quantity, 'NaN') AS units,
           nullif(coalesce(total_retail, round(quantity * unit_retail - coalesce(discount_amount, 0), 4)), 'NaN') AS value
      FROM rms.if_tran_data
), parts (tran_date, store, kind, lines, units, value, closed) AS (
    SELECT tran_date, store, 'posted', lines, units, value, NULL::timestamptz FROM backroom.posted_day
    UNION ALL
    SELECT tran_date, store, 'waiting', count(*), sum(units), sum(value), NULL FROM unposted WHERE status <> 'R' OR status IS NULL GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, CASE error_code WHEN 'DUPLICATE' THEN 'duplicate' ELSE 'rejected' END, count(*), sum(units), sum(value), NULL
      FROM unposted WHERE status = 'R' GROUP BY 1, 2, 3
    UNION ALL
    SELECT CASE staging_table WHEN 'if_tran_data' THEN left(as_read->>'tran_date', 10)::date END, store, 'rejected', count(*),
           sum((as_read->>'quantity')::numeric),
           sum(coalesce((as_read->>'total_retail')::numeric,
               round((as_read->>'quantity')::numeric * (as_read->>'unit_retail')::numeric - coalesce((as_read->>'discount_amount')::numeric, 0), 4))), NULL
      FROM rms.unreadable_row WHERE staging_table = 'if_tran_data' GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, 'repeated', -count(*), -sum(units), -sum(value), NULL FROM backroom.repeated_sale GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, 'close', total_lines, total_units, total_retail, close_datetime FROM rms.store_close
    UNION ALL -- a store has closed as soon as it says so, whenever store_day_upload runs
    SELECT tran_date, store, 'new close', total_lines, total_units, total_retail, staged FROM backroom.waiting_close
    UNION ALL
    SELECT tran_date, store, verdict, NULL::bigint, NULL::numeric, NULL::numeric, NULL FROM backroom.store_finding
), days AS (
    SELECT tran_date, store,
           coalesce(sum(lines) FILTER (WHERE kind = 'waiting'), 0)::bigint AS waiting_lines,
           coalesce(sum(units) FILTER (WHERE kind = 'waiting'), 0) AS waiting_units,
           coalesce(sum(value) FILTER (WHERE kind = 'waiting'), 0) AS waiting_value,
           coalesce(sum(lines) FILTER (WHERE kind = 'posted'), 0)::bigint AS posted_lines,
           coalesce(sum(units) FILTER (WHERE kind = 'posted'), 0) AS posted_units,
           coalesce(sum(value) FILTER (WHERE kind = 'posted'), 0) AS posted_value,
           coalesce(sum(lines) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0)::bigint AS rejected_lines,
           coalesce(sum(units) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0) AS rejected_units,
           coalesce(sum(value) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0) AS rejected_value,
           coalesce(sum(lines) FILTER (WHERE kind = 'duplicate'), 0)::bigint AS duplicate_lines,
           coalesce(sum(lines) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected', 'repeated')), 0)::bigint AS received_lines,
           coalesce(sum(units) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected', 'repeated')), 0) AS received_units,
           coalesce(sum(value) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected', 'repeated')), 0) AS received_value,
           CASE WHEN bool_or(kind = 'new close') THEN min(lines) FILTER (WHERE kind = 'new close')
                ELSE min(lines) FILTER (WHERE kind = 'close') END AS closed_lines,
           CASE WHEN bool_or(kind = 'new close') THEN min(units) FILTER (WHERE kind = 'new close')
                ELSE min(units) FILTER (WHERE kind = 'close') END AS closed_units,
           CASE WHEN bool_or(kind = 'new close') THEN min(value) FILTER (WHERE kind = 'new close')
                ELSE min(value) FILTER (WHERE kind = 'close') END AS closed_value,
           min(closed) AS close_datetime, bool_or(kind = 'silent') AS silent
      FROM parts WHERE isfinite(tran_date) AND store IS NOT NULL
     GROUP BY tran_date, store ORDER BY tran_date DESC, store
)
SELECT d.*, CASE
       WHEN closed_lines <> received_lines OR closed_units <> received_units OR closed_value <> received_value THEN 'mismatch'
       WHEN close_datetime IS NOT NULL THEN 'matched'
       WHEN silent AND received_lines + duplicate_lines = 0 THEN 'silent'
       WHEN tran_date >= (SELECT backroom.today()) THEN 'open'
       -- A store that closes after midnight has until 2 hours past its latest close of the week before.
       -- Closes that came over a day late, as loaded history does, show no habit.
       WHEN tran_date = (SELECT backroom.today() - 1) AND (
            SELECT true FROM rms.store_close c, LATERAL (SELECT c.close_datetime + (d.tran_date - c.tran_date) * interval '24 hours' AS due) usual
             WHERE c.store = d.store AND c.tran_date BETWEEN d.tran_date - 7 AND d.tran_date - 1
               AND due > now() - interval '2 hours'
               AND due AT TIME ZONE (SELECT coalesce(time_zone, 'UTC') FROM rms.system_options) < d.tran_date + 2 LIMIT 1) THEN 'open'
       WHEN coalesce((SELECT true FROM rms.store_close c WHERE c.tran_date = d.tran_date LIMIT 1),
                     (SELECT true FROM rms.store_close c WHERE c.store = d.store AND c.tran_date < d.tran_date AND c.tran_date >= d.tran_date - interval '7 days' LIMIT 1),
                     tran_date IN (SELECT tran_date FROM backroom.if_store_day_waiting)) THEN 'missing_close'
       ELSE 'unchecked' END AS verdict
  FROM days d ORDER BY tran_date DESC, store;
