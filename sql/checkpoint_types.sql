SET datestyle = iso;
SET timezone = 'UTC';

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 2147483647), (1, 0), (1, -2147483648);
SELECT * FROM h ORDER BY c;
SELECT c FROM h WHERE asof.at(valid, 2147483647);
SELECT count(*) FROM h WHERE c < 5000000000;
INSERT INTO h VALUES (1, NULL);
DROP FOREIGN TABLE h;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c bigint OPTIONS (role 'checkpoint'),
  valid int8range OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 9223372036854775807), (1, 0), (1, -9223372036854775808);
SELECT * FROM h ORDER BY c;
SELECT c FROM h WHERE asof.at(valid, -1);
DROP FOREIGN TABLE h;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c date OPTIONS (role 'checkpoint'),
  valid daterange OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, 'infinity'), (1, '2024-02-29'), (1, '-infinity');
SELECT * FROM h ORDER BY c;
SELECT c FROM h WHERE asof.at(valid, '2024-03-01');
SELECT c FROM h WHERE c < timestamp '2024-02-29 00:00:01' ORDER BY c;
DROP FOREIGN TABLE h;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c timestamp OPTIONS (role 'checkpoint'),
  valid tsrange OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, '2024-01-01 00:00:00.000001'), (1, '2024-01-01'), (1, '-infinity');
SELECT * FROM h ORDER BY c;
SELECT c FROM h WHERE asof.at(valid, '2024-01-01');
DROP FOREIGN TABLE h;

CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c timestamptz OPTIONS (role 'checkpoint'),
  valid tstzrange OPTIONS (role 'valid')) SERVER asof;
INSERT INTO h VALUES (1, '2024-01-01 12:00+02'), (1, '2024-01-01 11:00+00'), (1, 'infinity');
SELECT * FROM h ORDER BY c;
SET timezone = 'Asia/Tokyo';
SELECT c FROM h WHERE asof.at(valid, '2024-01-01 19:30');
SELECT c FROM h WHERE c = timestamp '2024-01-01 20:00';
SELECT min_checkpoint, max_checkpoint FROM asof.tables;
DROP FOREIGN TABLE h;
