-- The settings that change results. They are here, and not flags, so that every instance agrees.
CREATE TABLE rms.system_options (
    base_currency      varchar(3) COLLATE "C" NOT NULL DEFAULT 'USD' CHECK (base_currency ~ '^[A-Z]{3}$'),
    calendar           text NOT NULL DEFAULT '454' CHECK (calendar IN ('454', 'month')),
    round_up_percent   bigint NOT NULL DEFAULT 50 CHECK (round_up_percent BETWEEN 0 AND 100),
    time_zone          text, -- of the night's schedule, which is off without one
    month_close_days   bigint NOT NULL DEFAULT 3 CHECK (month_close_days >= 1),
    -- What purge keeps. Null is for ever.
    keep_keys_days     bigint DEFAULT 30 CHECK (keep_keys_days >= 30),
    keep_loads_days    bigint DEFAULT 90 CHECK (keep_loads_days >= 30),
    keep_archive_days  bigint DEFAULT 90 CHECK (keep_archive_days >= 1),
    keep_batches_days  bigint DEFAULT 400 CHECK (keep_batches_days >= 30),
    keep_extracts_days bigint DEFAULT 14 CHECK (keep_extracts_days >= 1),
    keep_audit_days    bigint CHECK (keep_audit_days >= 1),
    keep_tran_months   bigint CHECK (keep_tran_months >= 1)
);
CREATE UNIQUE INDEX system_options_one_row ON rms.system_options ((true));
INSERT INTO rms.system_options DEFAULT VALUES;

CREATE FUNCTION backroom.today() RETURNS date LANGUAGE sql STABLE
RETURN (SELECT (now() AT TIME ZONE coalesce(time_zone, 'UTC'))::date FROM rms.system_options);

CREATE TABLE backroom.dept_method (
    dept              bigint PRIMARY KEY,
    accounting_method text COLLATE "C" NOT NULL CHECK (accounting_method IN ('cost', 'retail'))
);

CREATE VIEW rms.deps AS
SELECT dept, coalesce(accounting_method, 'cost') AS accounting_method
  FROM (SELECT dept FROM rms.item_master UNION SELECT dept FROM backroom.dept_method) d
  LEFT JOIN backroom.dept_method USING (dept);

-- The ledger takes anything dated earlier on this day. Null until a month has closed.
ALTER TABLE rms.period ADD open_from date;

CREATE TABLE rms.calendar (
    eom_date       date PRIMARY KEY,
    start_date     date NOT NULL,
    fiscal_year    bigint NOT NULL,
    fiscal_quarter bigint NOT NULL,
    fiscal_month   bigint NOT NULL,
    status         text COLLATE "C" NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'closed'))
);
