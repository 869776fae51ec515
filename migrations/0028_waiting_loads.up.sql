-- Lets the loads report know, without a count, that all of a load's rows still wait or that none does.
-- A change that does not name its loads gets the defaults, which cover every load so far.
ALTER TABLE backroom.tally
    ADD lowest_load  bigint DEFAULT 0, -- of the added rows
    ADD touched_load bigint;           -- the highest that lost rows, or gained any after it was staged
ALTER TABLE backroom.tally ALTER touched_load SET DEFAULT pg_sequence_last_value('backroom.load_id');
UPDATE backroom.tally SET touched_load = DEFAULT;

-- As before, but that it names the loads. Rows that came by SQL have none, and leave every load as it was.
CREATE OR REPLACE FUNCTION backroom.account_for_rows() RETURNS trigger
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
               INSERT INTO backroom.tally
                      (staging_table, error_code, added, lowest_id, oldest, lowest_load, touched_load)
               SELECT $1, %2$s, count(*), min(%1$I), min(coalesce(retry_datetime, create_datetime)),
                      min(load_id), max(load_id)
                 FROM new_rows GROUP BY 2$q$,
            id_column, code, CASE TG_OP WHEN 'UPDATE' THEN 'ON CONFLICT DO NOTHING' END) USING TG_TABLE_NAME::text;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        EXECUTE format(
            $q$WITH archived AS (
                   INSERT INTO rms.archived_row (staging_table, row_id, load_id, batch_id, reason, row_data)
                   SELECT $1, %1$I, load_id, CASE WHEN %3$I = 'R' THEN error_batch_id END, $2, to_jsonb(old_rows.*)
                     FROM old_rows)
               INSERT INTO backroom.tally (staging_table, error_code, removed, touched_load)
               SELECT $1, %2$s, count(*), max(load_id) FROM old_rows GROUP BY 2$q$,
            id_column, code, TG_ARGV[1])
        USING TG_TABLE_NAME::text, CASE TG_OP WHEN 'UPDATE' THEN 'overwritten'
            ELSE coalesce(nullif(current_setting('backroom.reason', true), ''), 'deleted') END;
    END IF;
    RETURN NULL;
END $$;
