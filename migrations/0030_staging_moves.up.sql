-- When MERGE moves a row between a staging table's partitions, PostgreSQL shows that to no statement's trigger,
-- so the row would be neither archived nor counted. Such a statement is refused. UPDATE does show it.

-- The row's trigger notes the first row to move, and the statement's makes sure that it has been shown.
-- Arguments: the id column, the setting that holds the note.
CREATE FUNCTION backroom.refuse_unseen_moves() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shown boolean;
BEGIN
    IF TG_LEVEL = 'ROW' THEN
        PERFORM set_config(TG_ARGV[1], to_jsonb(OLD) ->> TG_ARGV[0], true);
        RETURN NEW;
    END IF;
    EXECUTE format('SELECT EXISTS (SELECT FROM old_rows WHERE %I = $1)', TG_ARGV[0])
       INTO shown USING current_setting(TG_ARGV[1])::bigint;
    IF NOT shown THEN
        RAISE feature_not_supported USING HINT = 'Use UPDATE ... FROM.', MESSAGE = format(
            'MERGE cannot reject a row of %s or make a rejected one wait: it would not be archived', TG_TABLE_NAME);
    END IF;
    PERFORM set_config(TG_ARGV[1], '', true);
    RETURN NULL;
END $$;

CREATE PROCEDURE backroom.watch_moves(name text, id_column text, state_column text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TRIGGER moving BEFORE UPDATE ON rms.%1$I FOR EACH ROW
            WHEN ((OLD.%3$I = 'R' IS TRUE) <> (NEW.%3$I = 'R' IS TRUE)
                  AND coalesce(current_setting(%4$L, true), '') = '')
            EXECUTE FUNCTION backroom.refuse_unseen_moves(%2$L, %4$L);
        CREATE TRIGGER moved AFTER UPDATE ON rms.%1$I REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT
            WHEN (current_setting(%4$L, true) <> '')
            EXECUTE FUNCTION backroom.refuse_unseen_moves(%2$L, %4$L)$q$,
        name, id_column, state_column, 'backroom.moved_' || md5(name));
END $$;

DO $$
DECLARE
    staging record;
BEGIN
    FOR staging IN
        SELECT relname, string_to_array(encode(tgargs, 'escape'), '\000') AS columns
          FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
         WHERE tgname = 'updated' AND tgfoid = 'backroom.account_for_rows'::regproc
    LOOP
        CALL backroom.watch_moves(staging.relname, staging.columns[1], staging.columns[2]);
    END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE backroom.create_staging_table(
    name text, id_column text, state_column text, business_columns text)
LANGUAGE plpgsql AS $$
BEGIN
    CALL backroom.create_staging_partitions(name, id_column, state_column, business_columns);
    CALL backroom.add_own_columns(name);
    CALL backroom.watch_moves(name, id_column, state_column);
    -- Partitions do not inherit it. The parent's is used under publish_via_partition_root.
    EXECUTE format($q$
        ALTER TABLE rms.%I REPLICA IDENTITY FULL;
        ALTER TABLE backroom.%I REPLICA IDENTITY FULL;
        ALTER TABLE backroom.%I REPLICA IDENTITY FULL$q$,
        name, name || '_waiting', name || '_rejected');
    -- Its default says that loads so far, as into an earlier table of this name, may have lost their rows.
    INSERT INTO backroom.tally (staging_table) VALUES (name);
END $$;

REVOKE ALL ON FUNCTION backroom.refuse_unseen_moves FROM PUBLIC;
REVOKE ALL ON PROCEDURE backroom.watch_moves FROM PUBLIC;
