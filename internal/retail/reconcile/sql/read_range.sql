-- Takes in the rows of tran_data from id $1 through $2, and selects how many those were.
WITH new_rows AS NOT MATERIALIZED (
    SELECT * FROM rms.tran_data WHERE tran_id BETWEEN $1 AND $2
), balances AS (
    {{balancesOf "new_rows"}}
), kept AS (
    INSERT INTO backroom.proven_balance SELECT location, dept, stock_print, cost, retail FROM balances
), repeated AS (
    -- Hashes group faster than columns. Two that collide only make a load be examined.
    SELECT FROM new_rows WHERE load_id IS NOT NULL AND {{movesStock}}
     GROUP BY {{entryHash}} HAVING count(*) > 1
), seen AS (
    -- More movements than staged rows means packs, corrections or a repeat. Only then is "repeated" run.
    INSERT INTO backroom.proven_row (load_id, row_block, rows, suspect)
    SELECT load_id, row_block, rows, movements > bit_count(rows::bit(64)) AND EXISTS (TABLE repeated)
      FROM (SELECT load_id, {{bitsOf "row_id"}}, count(*) FILTER (WHERE {{movesStock}}) AS movements
              FROM new_rows WHERE load_id IS NOT NULL AND {{standsForRow}} GROUP BY 1, 2) blocks
), unloaded AS (
    INSERT INTO backroom.unproven_day
    SELECT tran_date, min(location), max(location) FROM new_rows
     WHERE load_id IS NULL AND row_id IS NOT NULL AND {{movesStock}} GROUP BY 1
)
SELECT coalesce(sum(rows), 0) FROM balances
