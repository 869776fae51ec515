-- Names where the rows of w's location and day came from, among those that meet a condition.
-- A row that was moved to the day is often its load's only one there, so the smallest loads come first.
SELECT '; its rows are from ' || {{firstFew "names"}} AS sources
  FROM (SELECT array_agg(format('%s (%s from tran_id %s)', coalesce('loads/' || load_id, 'no load'), rows, first_id)
                   ORDER BY rows, load_id) AS names
          FROM (SELECT load_id, count(*) AS rows, min(tran_id) AS first_id FROM rms.tran_data
                 WHERE location = w.location AND tran_date = w.tran_date AND {{.}} GROUP BY 1) loads) n
