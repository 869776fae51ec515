-- The business date, in one row.
CREATE TABLE rms.period (
    vdate        date NOT NULL,
    history_from date -- tran_data before this was purged, so older movements are TOO_OLD
);
CREATE UNIQUE INDEX period_one_row ON rms.period ((true));
INSERT INTO rms.period VALUES ((now() AT TIME ZONE 'UTC')::date);

CREATE TABLE rms.store (
    store         bigint PRIMARY KEY,
    store_name    varchar(150) NOT NULL,
    currency_code varchar(3) COLLATE "C" NOT NULL CHECK (currency_code ~ '^[A-Z]{3}$'),
    status        varchar(1) NOT NULL DEFAULT 'A' CHECK (status IN ('A', 'I')),
    loc_type      varchar(1) NOT NULL DEFAULT 'S' CHECK (loc_type IN ('S', 'W'))
);

CREATE TABLE rms.item_master (
    item         varchar(25) COLLATE "C" PRIMARY KEY,
    item_desc    varchar(250) NOT NULL,
    dept         bigint NOT NULL,
    class        bigint,
    subclass     bigint,
    standard_uom varchar(10) COLLATE "C" NOT NULL DEFAULT 'EA',
    status       varchar(1) NOT NULL DEFAULT 'A' CHECK (status IN ('A', 'I', 'C', 'D')),
    item_parent  varchar(25) COLLATE "C" REFERENCES rms.item_master DEFERRABLE INITIALLY DEFERRED CHECK (item_parent <> item)
);
CREATE INDEX ON rms.item_master (item_parent) WHERE item_parent IS NOT NULL;

CREATE TABLE rms.item_loc (
    loc                 bigint NOT NULL CONSTRAINT item_loc_store REFERENCES rms.store,
    item                varchar(25) COLLATE "C" NOT NULL CONSTRAINT item_loc_item REFERENCES rms.item_master,
    unit_retail         numeric(20,4) NOT NULL CHECK (unit_retail >= 0),
    selling_unit_retail numeric(20,4) NOT NULL CHECK (selling_unit_retail >= 0),
    status              varchar(1) NOT NULL DEFAULT 'A' CHECK (status IN ('A', 'I', 'C', 'D')),
    supplier            bigint,
    case_size           numeric(12,4) NOT NULL DEFAULT 1 CHECK (case_size > 0),
    lead_time_days      bigint,
    repl_method         varchar(1) CHECK (repl_method IN ('C', 'M', 'T')),
    min_stock           numeric(12,4),
    max_stock           numeric(12,4),
    min_days            bigint,
    max_days            bigint,
    clear_ind           varchar(1) NOT NULL DEFAULT 'N' CHECK (clear_ind IN ('Y', 'N')),
    PRIMARY KEY (loc, item)
);

-- Half of each page is left free, so that a store's whole day updates stock in place.
CREATE TABLE rms.item_loc_soh (
    loc             bigint NOT NULL,
    item            varchar(25) COLLATE "C" NOT NULL,
    stock_on_hand   numeric(12,4) NOT NULL,
    av_cost         numeric(20,4) NOT NULL,
    -- These two let a sale post from this row alone. The price is item_loc's, and
    -- a movement dated after history_through meets no count, price change or promotion.
    unit_retail     numeric(20,4) NOT NULL DEFAULT 0,
    history_through date,
    PRIMARY KEY (loc, item),
    CONSTRAINT item_loc_soh_item_loc FOREIGN KEY (loc, item) REFERENCES rms.item_loc
) WITH (fillfactor = 50);

-- Each value reserves ten ids: see postgres.IDsPerBlock.
CREATE SEQUENCE rms.tran_ids START 10 INCREMENT 10;

-- An append-only journal, with no key constraints, as in RMS. The sequence makes tran_id
-- unique, and a row is written only in the transaction that read its item_loc_soh row.
-- A B-tree would add two fifths to the time to post, and foreign keys far more.
CREATE TABLE rms.tran_data (
    tran_id         bigint NOT NULL DEFAULT nextval('rms.tran_ids'),
    location        bigint NOT NULL,
    dept            bigint NOT NULL,
    -- Where it came from: the batch, the staging row and its load.
    batch_id        bigint,
    row_id          bigint,
    load_id         bigint,
    line_no         bigint,
    tran_date       date NOT NULL,
    tran_code       smallint NOT NULL,
    item            varchar(25) COLLATE "C" NOT NULL,
    units           numeric(12,4) NOT NULL,
    total_retail    numeric(20,4) NOT NULL,
    total_cost      numeric(20,4) NOT NULL,
    -- What the stock's value changed by beyond the totals: rounding, and takings off the regular price. Null is 0.
    retail_residual numeric(20,4),
    cost_residual   numeric(20,4),
    register_id     text COLLATE "C",
    tran_no         text COLLATE "C",
    order_no        bigint,
    other_loc       bigint,
    reason          text COLLATE "C"
) PARTITION BY RANGE (tran_id); -- see backroom.tran_partition
ALTER SEQUENCE rms.tran_ids OWNED BY rms.tran_data.tran_id;

-- The posted lines of each till receipt or warehouse document, for the duplicate check.
-- A row for each costs a tenth of what a unique index on tran_data would.
CREATE TABLE backroom.posted_receipt (
    store       bigint NOT NULL,
    tran_date   date NOT NULL,
    tran_code   smallint NOT NULL DEFAULT 1, -- tells the kinds of document apart
    register_id text COLLATE "C" NOT NULL, -- '' when there is none
    tran_no     text COLLATE "C" NOT NULL,
    line_block  bigint NOT NULL,           -- line_no >> 6
    lines       bigint NOT NULL,           -- a bit for each of the block's 64 lines
    PRIMARY KEY (store, tran_date, tran_no, register_id, line_block, tran_code)
);

-- These columns mirror the declarations in internal/retail, and a test holds them equal.
CALL backroom.create_staging_table('if_store', 'store_id', 'process_status', $$
    store         bigint,
    store_name    varchar(150) COLLATE "C",
    currency_code varchar(3) COLLATE "C",
    status        varchar(1) COLLATE "C",
    loc_type      varchar(1) COLLATE "C"$$);

CALL backroom.create_staging_table('if_item', 'item_id', 'process_status', $$
    item         varchar(25) COLLATE "C",
    item_desc    varchar(250) COLLATE "C",
    dept         bigint,
    class        bigint,
    subclass     bigint,
    standard_uom varchar(10) COLLATE "C",
    status       varchar(1) COLLATE "C",
    item_parent  varchar(25) COLLATE "C"$$);

CALL backroom.create_staging_table('if_item_loc', 'item_loc_id', 'process_status', $$
    loc            bigint,
    item           varchar(25) COLLATE "C",
    unit_retail    numeric(20,4),
    unit_cost      numeric(20,4),
    stock_on_hand  numeric(12,4),
    status         varchar(1) COLLATE "C",
    supplier       bigint,
    case_size      numeric(12,4),
    lead_time_days bigint,
    repl_method    varchar(1) COLLATE "C",
    min_stock      numeric(12,4),
    max_stock      numeric(12,4),
    min_days       bigint,
    max_days       bigint$$);

CALL backroom.create_staging_table('if_tran_data', 'tran_data_id', 'status', $$
    store           bigint,
    register_id     varchar(50) COLLATE "C",
    tran_date       date,
    item            varchar(25) COLLATE "C",
    quantity        numeric(12,4),
    selling_uom     varchar(10) COLLATE "C",
    unit_retail     numeric(20,4),
    total_retail    numeric(20,4),
    discount_amount numeric(20,4),
    currency_code   varchar(3) COLLATE "C",
    tran_no         varchar(100) COLLATE "C",
    line_no         bigint$$);

-- For finding the rejected rows that a promoted one supersedes.
CREATE INDEX ON backroom.if_store_rejected (store);
CREATE INDEX ON backroom.if_item_rejected (item);
CREATE INDEX ON backroom.if_item_loc_rejected (loc, item);
