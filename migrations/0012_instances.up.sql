-- Keeps Backroom 0.1.0 from writing to this schema.
--
-- That release checks the schema's version only when it starts. One that had no connection during the migration
-- would carry on afterwards by its old rules. Later releases check on every connection, and need no trigger.
CREATE FUNCTION backroom.refuse_older_instance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- 0.1.0 takes this code for an outage: it answers 503, and neither rejects a row nor parks a message.
    RAISE read_only_sql_transaction USING MESSAGE =
        'the schema is newer than this Backroom, which may only read it; stop this instance and run a newer Backroom';
END $$;
REVOKE ALL ON FUNCTION backroom.refuse_older_instance FROM PUBLIC;

-- Tables that are made later need no trigger: 0.1.0 would write to one of these in the same transaction.
DO $$
DECLARE
    -- By name, because a site may keep tables of its own in rms.
    in_rms CONSTANT name[] := '{
        archived_row, audit, batch, batch_log, calendar, currency_rates, daily_data, flow, item_loc, item_loc_soh,
        item_master, load, message, month_data, night, night_event, night_job, ordhead, ordloc, packitem, period,
        price_change, price_hist, reconcile_findings, restart_control, stock_count, store, store_close, sups,
        system_options, tran_data, unreadable_row, webhook_delivery, webhook_event, week_data}';
    -- A load inserts into these and into rms.load at once, so it pays for one check and not for five.
    written_with_load CONSTANT text := '^(request_key|load_body|supplied_id|tally|if_.*_waiting)$';
    guarded record;
BEGIN
    FOR guarded IN
        SELECT c.oid::regclass AS relation,
               CASE WHEN relname ~ written_with_load THEN '' ELSE 'INSERT OR ' END AS on_insert
          FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
         WHERE relkind IN ('r', 'p') AND relname <> 'schema_migrations'
           AND (nspname = 'backroom' OR nspname = 'rms' AND relname = ANY (in_rms)
                OR nspname = 'rms' AND to_regclass(format('backroom.%I', relname || '_waiting')) IS NOT NULL)
         ORDER BY nspname DESC, relname -- rms first, as a plain INSERT locks them
    LOOP
        -- Only the sessions of 0.1.0 have this value. The condition is tested once for each statement.
        EXECUTE format($q$
            CREATE TRIGGER refuse_older_instance BEFORE %2$s UPDATE OR DELETE OR TRUNCATE ON %1$s FOR EACH STATEMENT
                WHEN (current_setting('backroom.session', true) = 'taken')
                EXECUTE FUNCTION backroom.refuse_older_instance();
            -- A large chunk is inserted with ordinary triggers off, and only if the table has none.
            ALTER TABLE %1$s ENABLE ALWAYS TRIGGER refuse_older_instance
            $q$, guarded.relation, guarded.on_insert);
    END LOOP;
END $$;
