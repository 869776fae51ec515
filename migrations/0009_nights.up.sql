-- Every version of the flow. The highest is in force.
CREATE TABLE rms.flow (
    version         bigint PRIMARY KEY,
    yaml            text NOT NULL,
    built_in        boolean NOT NULL, -- an upgrade replaces it
    created_by      text NOT NULL,
    reason          text,
    create_datetime timestamptz NOT NULL DEFAULT now()
);

-- A night, or a run of an intraday schedule.
CREATE TABLE rms.night (
    night_id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    intraday              text COLLATE "C", -- the schedule's name; null for a night
    business_date         date NOT NULL,
    status                text NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'held', 'failed', 'completed', 'cancelled')),
    on_hold               boolean NOT NULL DEFAULT false,
    flow_version          bigint NOT NULL REFERENCES rms.flow,
    requested_by          text NOT NULL,
    restarts              int NOT NULL DEFAULT 0,
    error                 text,
    start_datetime        timestamptz NOT NULL DEFAULT now(),
    end_datetime          timestamptz,
    window_end_datetime   timestamptz,
    expected_end_datetime timestamptz,
    critical_path         text[] NOT NULL DEFAULT '{}',
    announced_late        boolean NOT NULL DEFAULT false
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX night_one_a_date ON rms.night (business_date) WHERE intraday IS NULL;
CREATE UNIQUE INDEX night_one_unfinished ON rms.night (coalesce(intraday, '')) WHERE status IN ('running', 'held', 'failed');

CREATE VIEW backroom.open_night AS
SELECT night_id, business_date, status, window_end_datetime FROM rms.night WHERE coalesce(intraday, '') = '' AND status IN ('running', 'held', 'failed');

CREATE VIEW rms.night_summary AS
SELECT *, coalesce(coalesce(end_datetime, greatest(expected_end_datetime, now())) > window_end_datetime, false) AS late FROM rms.night;

ALTER TABLE rms.batch ADD FOREIGN KEY (night_id) REFERENCES rms.night;

-- A batch's place in its night, copied from the flow when the night began. Predecessors have lower ids.
CREATE TABLE rms.night_job (
    batch_id         bigint PRIMARY KEY REFERENCES rms.batch ON DELETE CASCADE,
    after            bigint[] NOT NULL,
    not_before       timestamptz,
    timeout          interval,
    retries_left     int NOT NULL,
    retry_after      interval NOT NULL,
    -- A wait is for an event, or for a percentage of the stores to close.
    event            text COLLATE "C",
    stores_percent   int,
    deadline         timestamptz,
    fail_at_deadline boolean NOT NULL,
    held_by          text, -- who, and why
    ready_datetime   timestamptz
) WITH (fillfactor = 70);

-- Events that were posted, perhaps before the job that waits for them began.
CREATE TABLE rms.night_event (
    business_date   date NOT NULL,
    event           text COLLATE "C" NOT NULL,
    posted_by       text NOT NULL,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (business_date, event)
);

-- How far each schedule has been served. A changed rule starts afresh, so that it owes nothing for the past.
CREATE TABLE backroom.schedule_mark (
    intraday text COLLATE "C" PRIMARY KEY, -- '' for the night
    rule     text NOT NULL,
    through  timestamptz NOT NULL,
    warned   boolean NOT NULL DEFAULT false -- that the night which is due cannot start
);
