-- Finds rows of tran_data by item, item and location, document number or load. Package journal has the design.
-- All of it is derived from tran_data, in the background, so the history that is there already is indexed too.

-- A piece is a range of ids whose rows have been indexed.
CREATE TABLE backroom.tran_piece (
    first_id    bigint PRIMARY KEY,
    last_id     bigint NOT NULL,
    stamp       text,   -- of its partition, when it was indexed
    -- The rest are null if it has no rows.
    first_batch bigint,
    last_batch  bigint,
    first_date  date,
    last_date   date
);

-- Where a piece's rows are. The low bits of a key's hash choose the bucket, and its high bits are the tag.
CREATE TABLE backroom.tran_bucket (
    first_id  bigint NOT NULL,
    bucket    smallint NOT NULL,
    tags      smallint[] NOT NULL,
    addresses tid[] NOT NULL,
    PRIMARY KEY (first_id, bucket)
) WITH (toast_tuple_target = 8160);
ALTER TABLE backroom.tran_bucket ALTER tags SET STORAGE EXTERNAL, ALTER addresses SET STORAGE EXTERNAL;

-- Ids whose rows were written other than by posting. Their pieces count as not indexed until they are done again.
CREATE TABLE backroom.tran_edit (
    first_id bigint NOT NULL,
    last_id  bigint NOT NULL
);

CREATE FUNCTION backroom.note_tran_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_NARGS > 0 THEN
        INSERT INTO backroom.tran_edit VALUES (TG_ARGV[0]::bigint, TG_ARGV[1]::bigint);
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO backroom.tran_edit SELECT min(tran_id), max(tran_id) FROM new_rows GROUP BY tran_id / 250000;
    ELSE
        INSERT INTO backroom.tran_edit
        SELECT DISTINCT id, id FROM unnest(ARRAY[OLD.tran_id, NEW.tran_id]) id WHERE id IS NOT NULL;
    END IF;
    RETURN NEW;
END $$;

-- Posting names a partition, and so pays for none of these. Purge notes its own ranges.
CREATE TRIGGER inserted_unindexed AFTER INSERT ON rms.tran_data REFERENCING NEW TABLE AS new_rows
    EXECUTE FUNCTION backroom.note_tran_edit();
CREATE TRIGGER edited_unindexed BEFORE UPDATE ON rms.tran_data
    FOR EACH ROW EXECUTE FUNCTION backroom.note_tran_edit();
CREATE TRIGGER deleted_unindexed AFTER DELETE ON rms.tran_data
    FOR EACH ROW WHEN (current_setting('backroom.purging', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION backroom.note_tran_edit();
ALTER TABLE rms.tran_data ENABLE ALWAYS TRIGGER inserted_unindexed, ENABLE ALWAYS TRIGGER edited_unindexed,
    ENABLE ALWAYS TRIGGER deleted_unindexed;

-- An INSERT that names a partition notes all its ids: to see which it wrote would slow posting down.
CREATE PROCEDURE backroom.watch_tran_partition(partition_no bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TRIGGER inserted_unindexed AFTER INSERT ON backroom.%1$I FOR EACH STATEMENT
            WHEN (current_setting('backroom.posting', true) IS DISTINCT FROM 'on')
            EXECUTE FUNCTION backroom.note_tran_edit(%2$L, %3$L);
        ALTER TABLE backroom.%1$I ENABLE ALWAYS TRIGGER inserted_unindexed$q$,
        backroom.tran_partition_name(partition_no),
        partition_no * 1000000000000, (partition_no + 1) * 1000000000000 - 1);
END $$;

ALTER PROCEDURE backroom.attach_tran_partition RENAME TO attach_tran_table;
CREATE PROCEDURE backroom.attach_tran_partition(partition_no bigint) LANGUAGE plpgsql AS $$
BEGIN
    CALL backroom.attach_tran_table(partition_no);
    CALL backroom.watch_tran_partition(partition_no);
END $$;

DO $$
DECLARE
    partition_no bigint;
BEGIN
    FOR partition_no IN
        SELECT n FROM generate_series(-1, (SELECT max(p.partition_no) + 2 FROM backroom.tran_partition p)) n
         WHERE to_regclass('backroom.' || backroom.tran_partition_name(n)) IS NOT NULL
    LOOP
        CALL backroom.watch_tran_partition(partition_no);
    END LOOP;
END $$;

-- Changes whenever a partition's rows may have changed or moved with no note: by a rewrite or a restore, or while
-- it was detached or one of its six triggers was off. It is null for as long as one is off.
CREATE FUNCTION backroom.tran_stamp(partition_no bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT pg_relation_filenode(stored) || string_agg(' ' || t.xmin, '' ORDER BY t.oid)
      FROM to_regclass('backroom.' || backroom.tran_partition_name(partition_no)) stored
      JOIN pg_trigger t ON tgrelid IN (stored, 'rms.tran_data'::regclass)
     WHERE tgfoid = 'backroom.note_tran_edit'::regproc AND tgenabled = 'A' GROUP BY stored HAVING count(*) = 6
$$;

-- Cuts all possible ids into pieces, at every 250,000th of those in use. A partition always starts a piece.
-- The settings let it read its small tables whole, whatever its caller has ruled out.
CREATE FUNCTION backroom.tran_pieces()
RETURNS TABLE (first_id bigint, last_id bigint, stamp text, indexed boolean,
               first_batch bigint, last_batch bigint, first_date date, last_date date)
LANGUAGE sql STABLE ROWS 100 SET enable_seqscan = on SET enable_sort = on SET jit = off AS $$
    WITH cuts AS (
        SELECT cut, stamp
          FROM (SELECT *, backroom.tran_stamp(partition_no) AS stamp FROM backroom.tran_data_span OFFSET 0) s,
               generate_series(s.first_id - (s.first_id % 250000 + 250000) % 250000, s.last_id, 250000) cut
    ), pieces AS (
        SELECT CASE WHEN lag(cut) OVER rising IS NULL THEN -9223372036854775807 ELSE cut END AS first_id,
               coalesce(lead(cut) OVER rising - 1, 9223372036854775807) AS last_id, stamp
          FROM cuts WINDOW rising AS (ORDER BY cut)
    ), sound AS (
        SELECT * FROM backroom.tran_piece p
         WHERE (int8range(p.first_id, p.last_id, '[]')
                && (SELECT range_agg(int8range(e.first_id, e.last_id, '[]')) FROM backroom.tran_edit e)) IS NOT TRUE
    )
    SELECT first_id, last_id, stamp, s.first_id IS NOT NULL, s.first_batch, s.last_batch, s.first_date, s.last_date
      FROM pieces LEFT JOIN sound s USING (first_id, last_id, stamp)
$$;

REVOKE ALL ON FUNCTION backroom.note_tran_edit, backroom.tran_stamp, backroom.tran_pieces FROM PUBLIC;
REVOKE ALL ON PROCEDURE backroom.watch_tran_partition, backroom.attach_tran_partition FROM PUBLIC;
