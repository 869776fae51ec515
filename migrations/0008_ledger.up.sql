-- The partitions of tran_data, the stock ledger, replenishment, extracts and reconciliation.

-- tran_data has a partition for each fiscal month of posting, with 10^12 ids of its own. A writer
-- therefore never lacks a partition, whatever its dates, and a reader of new rows opens only the last.
-- Negative ids are the opening balances that purge leaves.
CREATE TABLE backroom.tran_partition (
    partition_no bigint PRIMARY KEY, -- its ids start at this times 10^12
    first_id     bigint NOT NULL,
    last_id      bigint,             -- null while it is being written
    month_start  date
);
INSERT INTO backroom.tran_partition VALUES (-1, -1, -1, NULL), (0, 0, NULL, NULL);

-- The ids in use. The sequence can be a partition ahead of the table above: after a
-- rollback, or in a backup, which reads sequences later than its snapshot.
CREATE VIEW backroom.tran_data_span AS
WITH open AS (
    SELECT partition_no, first_id, first_id + 1000000000000 AS next_id, (SELECT last_value + 9 FROM rms.tran_ids) AS last_id
      FROM backroom.tran_partition WHERE last_id IS NULL
)
SELECT partition_no, first_id, last_id FROM backroom.tran_partition WHERE last_id IS NOT NULL
UNION ALL
SELECT partition_no, first_id, CASE WHEN last_id < next_id THEN last_id
       ELSE (SELECT coalesce(max(tran_id), first_id) FROM rms.tran_data WHERE tran_id >= first_id AND tran_id < next_id) END FROM open
UNION ALL
SELECT partition_no + 1, next_id, last_id FROM open WHERE last_id >= next_id;

CREATE FUNCTION backroom.tran_partition_name(partition_no bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'tran_data_' || CASE WHEN partition_no < 0 THEN 'opening' ELSE partition_no::text END;

-- Makes a table that can become a partition with no scan.
CREATE PROCEDURE backroom.create_tran_table(name text, partition_no bigint) LANGUAGE plpgsql AS $$
BEGIN
    -- A chunk is written a location at a time, but threads share pages, hence several ranges for that column.
    EXECUTE format($q$
        CREATE TABLE backroom.%1$I (LIKE rms.tran_data INCLUDING CONSTRAINTS, CONSTRAINT own_ids CHECK (tran_id >= %3$s AND tran_id < %4$s));
        CREATE INDEX %2$I ON backroom.%1$I
            USING brin (tran_id, location int8_minmax_multi_ops, tran_date, batch_id, load_id,
                        -- For counts. Corrections of tomorrow's prices lie among all of today's sales, so tran_date would narrow nothing.
                        (CASE WHEN tran_code IN (1, 20, 22, 30, 32, 41) THEN tran_date END))
            WITH (pages_per_range = 128)$q$,
        name, name || '_brin', partition_no * 1000000000000, (partition_no + 1) * 1000000000000);
END $$;

CREATE PROCEDURE backroom.attach_tran_partition(partition_no bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        ALTER TABLE rms.tran_data ATTACH PARTITION backroom.%1$I FOR VALUES FROM (%2$s) TO (%3$s);
        ALTER TABLE backroom.%1$I DROP CONSTRAINT own_ids$q$,
        backroom.tran_partition_name(partition_no), partition_no * 1000000000000, (partition_no + 1) * 1000000000000);
END $$;

CREATE PROCEDURE backroom.add_tran_partition(partition_no bigint) LANGUAGE plpgsql AS $$
BEGIN
    CALL backroom.create_tran_table(backroom.tran_partition_name(partition_no), partition_no);
    CALL backroom.attach_tran_partition(partition_no);
END $$;

-- The next one is always there already, for a statement that is running when the ids move on.
CALL backroom.add_tran_partition(-1);
CALL backroom.add_tran_partition(0);
CALL backroom.add_tran_partition(1);

-- What a row does to the stock's value, and to its units.
CREATE FUNCTION backroom.value_sign(tran_code smallint) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN tran_code IN (0, 11, 20, 22, 30, 34, 41) THEN 1::numeric WHEN tran_code IN (1, 13, 15, 16, 32, 36, 70) THEN -1 ELSE 0 END;
CREATE FUNCTION backroom.units_sign(tran_code smallint) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN tran_code IN (0, 20, 22, 30, 34, 41) THEN 1::numeric WHEN tran_code IN (1, 32, 36) THEN -1 ELSE 0 END;

-- An item that changes department takes its stock along, or the old one would keep that value for ever.
CREATE FUNCTION backroom.reclassify() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO rms.tran_data (location, dept, tran_code, tran_date, item, units, total_cost, total_retail)
    SELECT loc, dept, tran_code, (SELECT vdate FROM rms.period), item, stock_on_hand, cost, retail
      FROM rms.store,
           LATERAL (SELECT *, round(stock_on_hand * av_cost, 4) AS cost, round(stock_on_hand * unit_retail, 4) AS retail
                      FROM rms.item_loc_soh WHERE loc = store AND item = NEW.item FOR SHARE) stock,
           (VALUES (OLD.dept, 36), (NEW.dept, 34)) sides (dept, tran_code)
     WHERE stock_on_hand <> 0 AND greatest(abs(cost), abs(retail)) < 1e16; -- more would not fit, and must not stop item_upload
    RETURN NULL;
END $$;
CREATE TRIGGER reclassified AFTER UPDATE OF dept ON rms.item_master FOR EACH ROW WHEN (OLD.dept <> NEW.dept) EXECUTE FUNCTION backroom.reclassify();

-- A reader has read every row of tran_data through an id, but for the ranges that it still has queued.
CREATE TABLE backroom.journal_reader (
    reader     text COLLATE "C" PRIMARY KEY,
    through_id bigint NOT NULL
);
INSERT INTO backroom.journal_reader VALUES ('ledger', -1), ('reconcile', -1);

CREATE TABLE backroom.journal_range (
    reader   text COLLATE "C" NOT NULL,
    first_id bigint NOT NULL,
    last_id  bigint NOT NULL,
    PRIMARY KEY (reader, first_id)
);

-- What purge has removed.
CREATE TABLE backroom.purged (
    through_load_id bigint NOT NULL, -- rows of loads up to this one may be missing from tran_data
    history_before  date             -- the tables that go with tran_data have been swept up to this day
);
INSERT INTO backroom.purged VALUES (0, NULL);

-- Totals that the threads of stock_ledger_post leave for its consolidation.
CREATE TABLE backroom.ledger_pending (
    location        bigint NOT NULL,
    dept            bigint NOT NULL,
    tran_date       date NOT NULL,
    tran_code       smallint NOT NULL,
    total_cost      numeric NOT NULL,
    total_retail    numeric NOT NULL,
    cost_residual   numeric NOT NULL,
    retail_residual numeric NOT NULL
);
CREATE INDEX ON backroom.ledger_pending (location);

-- A location's weeks and months have been carried forward through this day.
CREATE TABLE backroom.ledger_location (
    location     bigint PRIMARY KEY,
    through_date date NOT NULL
);

CREATE TYPE backroom.ledger_amounts AS (
    opening_cost                numeric(32,4),
    opening_retail              numeric(32,4),
    initial_cost                numeric(32,4),
    initial_retail              numeric(32,4),
    purchases_cost              numeric(32,4),
    purchases_retail            numeric(32,4),
    transfers_in_cost           numeric(32,4),
    transfers_in_retail         numeric(32,4),
    transfers_out_cost          numeric(32,4),
    transfers_out_retail        numeric(32,4),
    reclass_cost                numeric(32,4),
    reclass_retail              numeric(32,4),
    adjustments_cost            numeric(32,4),
    adjustments_retail          numeric(32,4),
    shrink_cost                 numeric(32,4),
    shrink_retail               numeric(32,4),
    sales_cost                  numeric(32,4),
    sales_retail                numeric(32,4),
    markup_retail               numeric(32,4),
    permanent_markdown_retail   numeric(32,4),
    promotional_markdown_retail numeric(32,4),
    clearance_markdown_retail   numeric(32,4),
    cost_variance               numeric(32,4),
    residual_cost               numeric(32,4),
    residual_retail             numeric(32,4),
    cost_of_sales               numeric(32,4),
    closing_cost                numeric(32,4),
    closing_retail              numeric(32,4)
);

CREATE TABLE rms.daily_data (
    location bigint, data_date date, dept bigint, LIKE backroom.ledger_amounts,
    PRIMARY KEY (location, data_date, dept)
);
CREATE TABLE rms.week_data (
    location bigint, eow_date date, dept bigint, LIKE backroom.ledger_amounts,
    PRIMARY KEY (location, eow_date, dept)
);
CREATE TABLE rms.month_data (
    location bigint, eom_date date, dept bigint, LIKE backroom.ledger_amounts,
    markon_percent numeric GENERATED ALWAYS AS (round(100 - 100 * (opening_cost + purchases_cost + transfers_in_cost - transfers_out_cost + reclass_cost)
        / nullif(greatest(opening_retail + purchases_retail + transfers_in_retail - transfers_out_retail + reclass_retail + markup_retail, 0), 0), 4)) STORED,
    PRIMARY KEY (location, eom_date, dept)
);
DROP TYPE backroom.ledger_amounts;

-- The latest run of replenish, and what backroom.demand covers.
CREATE TABLE backroom.replenishment (
    batch_id          bigint,
    complete          boolean NOT NULL,
    demand_through_id bigint NOT NULL,
    demand_end        date,
    -- Senders number their orders below 10^12. A sequence would skip numbers after a crash.
    last_order_no     bigint NOT NULL
);
INSERT INTO backroom.replenishment VALUES (NULL, true, 0, NULL, 999999999999);

-- The net sales of 28 days. Most change every night, and arrays are rewritten far faster than rows.
CREATE TABLE backroom.demand (
    loc   bigint NOT NULL,
    dept  bigint NOT NULL,
    items text[] COLLATE "C" NOT NULL,
    units bigint[] NOT NULL -- in ten-thousandths, which sum faster
);
ALTER TABLE backroom.demand ALTER items SET STORAGE EXTERNAL, ALTER units SET STORAGE EXTERNAL;
CREATE INDEX ON backroom.demand (loc, dept);

-- The items that backroom.demand leaves out: they are ranged, and nowhere by time supply.
CREATE TABLE backroom.demand_ignored (item varchar(25) COLLATE "C" PRIMARY KEY);

CREATE TABLE backroom.repl_need (
    loc         bigint NOT NULL,
    supplier    bigint,
    item        varchar(25) COLLATE "C" NOT NULL,
    net_stock   numeric NOT NULL,
    order_point numeric NOT NULL,
    order_up_to numeric NOT NULL,
    order_qty   numeric NOT NULL,
    av_cost     numeric NOT NULL,
    error_code  text COLLATE "C",
    PRIMARY KEY (loc, item)
);

-- The order for each location and supplier of repl_need, or the reason that there is none.
CREATE TABLE backroom.repl_order (
    loc           bigint NOT NULL,
    supplier      bigint NOT NULL,
    lines         bigint NOT NULL,
    order_no      bigint,
    raised        boolean NOT NULL DEFAULT false,
    currency_code varchar(3) COLLATE "C",
    from_rate     numeric,
    to_rate       numeric,
    error_code    text COLLATE "C",
    PRIMARY KEY (loc, supplier)
);

-- What rounding down left unordered, where that alone would bring on another order.
CREATE TABLE backroom.repl_remainder (
    loc       bigint NOT NULL,
    item      varchar(25) COLLATE "C" NOT NULL,
    remainder numeric NOT NULL,
    PRIMARY KEY (loc, item)
);

CREATE VIEW rms.repl_results AS
SELECT n.loc, n.item, (SELECT batch_id FROM backroom.replenishment) AS batch_id, n.supplier, net_stock, order_point, order_up_to, order_qty,
       CASE WHEN raised AND n.error_code IS NULL THEN order_no END AS order_no, coalesce(n.error_code, o.error_code) AS error_code
  FROM backroom.repl_need n LEFT JOIN backroom.repl_order o USING (loc, supplier);

CREATE TABLE backroom.extract (
    extract_id        bigint PRIMARY KEY, -- that of its batch
    program           text COLLATE "C" NOT NULL,
    base_extract_id   bigint,
    business_date     date NOT NULL,
    snapshot_datetime timestamptz NOT NULL,
    columns           text NOT NULL,
    -- Set together, once the file is whole.
    row_count         bigint,
    byte_count        bigint,
    sha256            text COLLATE "C",
    publish_datetime  timestamptz
);

CREATE VIEW rms.extracts AS
SELECT extract_id, program, CASE WHEN base_extract_id IS NULL THEN 'full' ELSE 'changes' END AS kind, base_extract_id, business_date,
       snapshot_datetime, publish_datetime, format('%s_%s.dat', program, extract_id) AS file_name, columns, row_count, byte_count, sha256
  FROM backroom.extract WHERE publish_datetime IS NOT NULL;

-- A table as it stood, in blocks of compressed lines. It is kept until the next extract has been compared with it.
CREATE TABLE backroom.extract_snapshot (
    extract_id bigint NOT NULL REFERENCES backroom.extract ON DELETE CASCADE,
    block_no   bigint NOT NULL,
    first_loc  bigint NOT NULL,
    last_loc   bigint NOT NULL,
    first_item text COLLATE "C" NOT NULL,
    last_item  text COLLATE "C" NOT NULL,
    row_count  bigint NOT NULL,
    byte_count bigint NOT NULL,
    lines      bytea NOT NULL,
    PRIMARY KEY (extract_id, block_no)
);
ALTER TABLE backroom.extract_snapshot ALTER lines SET STORAGE EXTERNAL;

-- The file is its parts in order. Part 0 is the header.
CREATE TABLE backroom.extract_part (
    extract_id bigint NOT NULL REFERENCES backroom.extract ON DELETE CASCADE,
    part_no    bigint NOT NULL,
    row_count  bigint NOT NULL,
    byte_count bigint NOT NULL,
    lines      bytea NOT NULL,
    PRIMARY KEY (extract_id, part_no)
);
ALTER TABLE backroom.extract_part ALTER lines SET STORAGE EXTERNAL;

-- The sums of all that reconcile has read. Threads append, and the consolidation folds.
CREATE TABLE backroom.proven_balance (
    location    bigint NOT NULL,
    dept        bigint NOT NULL,
    stock_print numeric NOT NULL, -- the sum of each item's units times a hash of the item
    cost        numeric NOT NULL,
    retail      numeric NOT NULL
);

-- The rows seen in tran_data of each load that is not yet settled, a bit for each of 64 row ids.
CREATE TABLE backroom.proven_row (
    load_id   bigint NOT NULL,
    batch_id  bigint,
    row_block bigint,
    rows      bigint NOT NULL
);

CREATE TABLE backroom.proven_loads (through_load_id bigint NOT NULL);
INSERT INTO backroom.proven_loads VALUES (0);

CREATE TABLE rms.reconcile_findings (
    batch_id   bigint NOT NULL REFERENCES rms.batch ON DELETE CASCADE,
    finding_no bigint NOT NULL,
    kind       text COLLATE "C" NOT NULL CHECK (kind IN ('stock', 'ledger', 'load')),
    subject    text COLLATE "C" NOT NULL,
    detail     text NOT NULL,
    location   bigint GENERATED ALWAYS AS (CASE WHEN kind <> 'load' THEN substring(subject, '/(-?[0-9]+)')::bigint END) STORED,
    PRIMARY KEY (batch_id, finding_no)
);

REVOKE ALL ON PROCEDURE backroom.create_tran_table, backroom.attach_tran_partition, backroom.add_tran_partition FROM PUBLIC;
