-- Finds rows of tran_data by item, item and location, document number or load. Package journal has the design.
-- All of it is derived from tran_data, in the background, so the history that is there already is indexed too.

-- A piece is a range of ids whose rows have been indexed.
CREATE TABLE backroom.tran_piece (
    first_id    bigint PRIMARY KEY,
    last_id     bigint NOT NULL,
    -- The rest are null if it has no rows.
    first_batch bigint,
    last_batch  bigint,
    first_date  date,
    last_date   date,
    witness_id  bigint, -- one of its rows, and where that was. A rewrite or a restore moves it
    witness     tid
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
    IF TG_OP = 'INSERT' THEN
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

-- Cuts all possible ids into pieces, at every 250,000th of those in use. A partition always starts a piece.
-- The settings let it read its small tables whole, whatever its caller has ruled out.
CREATE FUNCTION backroom.tran_pieces()
RETURNS TABLE (first_id bigint, last_id bigint, indexed boolean,
               first_batch bigint, last_batch bigint, first_date date, last_date date)
LANGUAGE sql STABLE ROWS 100 SET enable_seqscan = on SET enable_sort = on SET jit = off AS $$
    WITH cuts AS (
        SELECT cut FROM backroom.tran_data_span s,
               generate_series(s.first_id - (s.first_id % 250000 + 250000) % 250000, s.last_id, 250000) cut
    ), pieces AS (
        SELECT CASE WHEN lag(cut) OVER rising IS NULL THEN -9223372036854775807 ELSE cut END AS first_id,
               coalesce(lead(cut) OVER rising - 1, 9223372036854775807) AS last_id
          FROM cuts WINDOW rising AS (ORDER BY cut)
    ), sound AS (
        SELECT * FROM backroom.tran_piece p
         WHERE (int8range(p.first_id, p.last_id, '[]')
                && (SELECT range_agg(int8range(e.first_id, e.last_id, '[]')) FROM backroom.tran_edit e)) IS NOT TRUE
    )
    SELECT p.first_id, p.last_id, s.first_id IS NOT NULL, s.first_batch, s.last_batch, s.first_date, s.last_date
      FROM pieces p LEFT JOIN sound s ON (s.first_id, s.last_id) = (p.first_id, p.last_id)
$$;

REVOKE ALL ON FUNCTION backroom.note_tran_edit, backroom.tran_pieces FROM PUBLIC;
