CREATE FOREIGN TABLE chain (
  id       integer   OPTIONS (role 'key'),
  cp       bigint    OPTIONS (role 'checkpoint'),
  value    text      OPTIONS (role 'tombstone_if_null'),
  restored boolean   OPTIONS (role 'restored'),
  valid    int8range OPTIONS (role 'valid')
) SERVER asof;
CREATE VIEW summary AS
  SELECT row_count, min_checkpoint, max_checkpoint, rewinds FROM asof.tables
  WHERE relation = 'chain'::regclass;

INSERT INTO chain (id, cp, value, restored) VALUES
  (1, 10, 'a', true), (1, 20, 'b', NULL), (1, 30, 'c', NULL),
  (2, 10, 'x', NULL), (2, 40, NULL, NULL), (3, 35, 'late', NULL);

-- The rows after the checkpoint go, and those before them are valid again.
SELECT asof.rewind('chain', 25);
SELECT * FROM chain ORDER BY id, cp;
SELECT id, value FROM chain WHERE asof.at(valid, 100) ORDER BY id;
SELECT id, cp, valid FROM asof.floor_many(NULL::chain, ARRAY[1, 2, 3], 100);
TABLE summary;

-- The checkpoints can be written again, and an earlier rewind does not touch the new rows.
INSERT INTO chain (id, cp, value) VALUES (1, 30, 'new c');
INSERT INTO chain (id, cp, value) VALUES (3, 35, 'new late'), (1, 20, 'skipped') ON CONFLICT DO NOTHING;
INSERT INTO chain (id, cp, value) VALUES (1, 20, 'duplicate');
SELECT id, cp, value, valid FROM chain ORDER BY id, cp;

-- A rollback brings the rows back, and a cursor keeps them.
BEGIN;
DECLARE earlier CURSOR FOR SELECT id, cp FROM chain ORDER BY id, cp;
SELECT asof.rewind('chain', '10');
SELECT id, cp FROM chain ORDER BY id, cp;
FETCH ALL FROM earlier;
ROLLBACK;
TABLE summary;

-- After compacting, no segment holds a rewound row.
SELECT asof.rewind('chain', 30::smallint), asof.compact('chain');
SELECT row_count, max_checkpoint FROM asof.segments WHERE relation = 'chain'::regclass;
TABLE summary;
SELECT * FROM asof.verify('chain');

-- Refused, changing nothing.
SELECT asof.rewind('chain', 9);
SELECT asof.rewind('chain', NULL);
SELECT asof.rewind('chain', 'soon');
SELECT asof.rewind('chain', 20.5);
SELECT asof.rewind('pg_class', 1);
BEGIN READ ONLY;
SELECT asof.rewind('chain', 20);
ROLLBACK;
CREATE ROLE regress_rewinder;
GRANT SELECT, INSERT ON chain TO regress_rewinder;
SET ROLE regress_rewinder;
SELECT asof.rewind('chain', 20);
RESET ROLE;
TABLE summary;

-- DELETE is the privilege that it takes.
GRANT DELETE ON chain TO regress_rewinder;
SET ROLE regress_rewinder;
SELECT asof.rewind('chain', 20);
RESET ROLE;
TABLE summary;

-- Rewinding everything leaves no segment.
TRUNCATE chain;
INSERT INTO chain (id, cp, value) SELECT n % 100, n, 'v' FROM generate_series(1, 20000) n;
SELECT asof.rewind('chain', 0);
TABLE summary;
SELECT asof.compact('chain');
SELECT count(*) FROM asof.segments WHERE relation = 'chain'::regclass;
SELECT * FROM asof.verify('chain');

DROP FOREIGN TABLE chain CASCADE;
DROP ROLE regress_rewinder;
