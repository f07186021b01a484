\pset null -
CREATE FOREIGN TABLE h (
  k text OPTIONS (role 'key'),
  c int OPTIONS (role 'checkpoint'),
  n int OPTIONS (role 'version'),
  v text,
  gone bool OPTIONS (role 'tombstone'),
  old bool OPTIONS (role 'restored'),
  valid int4range OPTIONS (role 'valid')
) SERVER asof;

INSERT INTO h VALUES
  ('deleted', 10, 1, 'born', NULL, NULL), ('deleted', 30, 3, 'reborn', false, NULL),
  ('restored', 20, 1, 'first', NULL, true), ('restored', 30, 2, 'second', NULL, true),
  ('versions', 10, 9, 'last in 10', NULL, NULL), ('versions', 20, 1, 'lower', NULL, NULL);
-- Late rows, and a value for valid, which is ignored
INSERT INTO h VALUES
  ('deleted', 20, 2, NULL, true, NULL, '[1,2)'), ('versions', 10, 8, 'first in 10', NULL, NULL, NULL);
SELECT * FROM h ORDER BY k, c, n;

SELECT at, array(SELECT v FROM h WHERE valid @> at ORDER BY k)
FROM unnest('{9,10,19,20,30,NULL}'::int[]) at;

-- valid depends on rows that the query leaves out.
SELECT k, valid FROM h WHERE c <= 10 ORDER BY k, n;
SELECT k, valid FROM h WHERE v = 'born';
-- A filter on values never revives an older row.
SELECT k FROM h WHERE v = 'born' AND valid @> 30;
SELECT k, c FROM h WHERE valid && '[15,25)' ORDER BY k, c;
SELECT k, c FROM h WHERE upper_inf(valid) ORDER BY k;

-- Only a key's first row reaches back.
INSERT INTO h VALUES ('restored', 5, 0, 'earlier');
SELECT c, valid FROM h WHERE k = 'restored' ORDER BY c;
INSERT INTO h VALUES ('versions', 40, NULL);
DROP FOREIGN TABLE h;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  v text OPTIONS (role 'tombstone_if_null'), valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 1, ''), (1, 2, NULL), (1, 3, 'back'), (2, 1, NULL);
SELECT * FROM h ORDER BY k, c;
SELECT count(*) FROM h WHERE valid @> 2;
DROP FOREIGN TABLE h;
