-- Compares each row that was edited or deleted with what was posted, and forgets those that have been put back.
WITH originals AS MATERIALIZED (
    SELECT DISTINCT ON (tran_id) * FROM backroom.changed_row ORDER BY tran_id, change_id
), present AS MATERIALIZED (
    SELECT tran_id, to_jsonb(t) AS row_data
      FROM (SELECT min(tran_id) AS first, max(tran_id) AS last FROM originals GROUP BY tran_id >> 20) spans,
           LATERAL (SELECT * FROM rms.tran_data WHERE tran_id BETWEEN first AND last OFFSET 0) t
     WHERE tran_id IN (SELECT tran_id FROM originals)
), compared AS MATERIALIZED (
    -- By the columns that both have, in case the table has gained or lost one since.
    SELECT DISTINCT ON (tran_id) o.*, p.row_data IS NULL AS gone, edits
      FROM originals o LEFT JOIN present p USING (tran_id),
           LATERAL (SELECT string_agg(format('%s is %s and was %s', key, p.row_data->key, value), ', ') AS edits
                      FROM jsonb_each(o.row_data) WHERE p.row_data->key <> value) e
     ORDER BY tran_id, edits NULLS FIRST
), removed AS MATERIALIZED (
    SELECT tran_id, row_data, (row_data->>'tran_date')::date AS tran_date, (row_data->>'row_id')::bigint AS row_id
      FROM compared WHERE gone AND deleted
), second_postings AS (
    -- Deleting one posting of a row that has two is a repair. The other differs only in how it was valued.
    SELECT r.tran_id
      FROM (SELECT DISTINCT tran_date FROM removed) d,
           LATERAL (SELECT * FROM rms.tran_data WHERE tran_date = d.tran_date OFFSET 0) t
      JOIN removed r USING (tran_date, row_id)
     WHERE to_jsonb(t) @> r.row_data - '{tran_id,batch_id,units,total_cost,total_retail}'::text[]
                                     - '{cost_residual,retail_residual,backroom_basis}'::text[]
), standing AS (
    SELECT * FROM compared
     WHERE CASE WHEN row_data IS NULL THEN NOT gone ELSE gone OR edits IS NOT NULL END
       AND NOT EXISTS (SELECT FROM second_postings WHERE tran_id = compared.tran_id)
), forgotten AS (
    -- The new id of a renumbered row matters only while some original is kept.
    DELETE FROM backroom.changed_row c
     WHERE NOT EXISTS (SELECT FROM standing WHERE tran_id = c.tran_id)
        OR NOT EXISTS (SELECT FROM standing WHERE row_data IS NOT NULL)
), grouped AS (
    SELECT (row_data->>'load_id')::bigint AS load_id, count(*) AS rows, min(tran_id) AS tran_id,
           array_agg(tran_id) AS tran_ids,
           array_agg(format('tran_id %s (%sby %s: %s)', tran_id, 'row_id ' || (row_data->>'row_id') || ', ',
               changed_by, CASE WHEN NOT gone THEN edits WHEN deleted THEN 'deleted' ELSE 'deleted or renumbered' END)
               ORDER BY tran_id) AS names
      FROM standing WHERE row_data IS NOT NULL GROUP BY 1
)
SELECT coalesce('loads/' || load_id, 'tran_data/' || tran_id),
       format('%s changed after posting: %s', rows, {{firstFew "names"}}),
       '{{changePrefix}}'
           || ARRAY(SELECT change_id FROM backroom.changed_row WHERE tran_id = ANY(tran_ids) ORDER BY 1)::text
  FROM grouped ORDER BY load_id
