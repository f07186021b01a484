CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'), v text,
  valid int4range OPTIONS (role 'valid')) SERVER asof;

BEGIN;
INSERT INTO h VALUES (1, 1, 'kept');
SAVEPOINT a;
INSERT INTO h VALUES (1, 2, 'undone');
SELECT * FROM h ORDER BY c;
ROLLBACK TO a;
TABLE h;
INSERT INTO h VALUES (1, 2, 'released');
RELEASE a;
SAVEPOINT b;
INSERT INTO h VALUES (1, 2, 'refused');
ROLLBACK TO b;
TRUNCATE h;
ROLLBACK TO b;
SELECT asof.compact('h');
ROLLBACK TO b;
COMMIT;
SELECT * FROM h ORDER BY c;

-- A cursor keeps its snapshot through writes and merges.
BEGIN;
DECLARE unread CURSOR FOR SELECT * FROM h ORDER BY k, c;
DECLARE begun SCROLL CURSOR FOR SELECT * FROM h ORDER BY k, c;
FETCH begun;
INSERT INTO h VALUES (1, 3, 'later');
SELECT asof.compact('h');
FETCH ALL unread;
FETCH ALL begun;
FETCH BACKWARD ALL begun;
DECLARE held CURSOR WITH HOLD FOR SELECT count(*) FROM h;
COMMIT;
TRUNCATE h;
FETCH held;
CLOSE held;

-- A cursor outlives the savepoint under which it was read.
INSERT INTO h SELECT i, 1, md5(i::text) FROM generate_series(1, 5000) i;
BEGIN;
DECLARE long CURSOR FOR SELECT k FROM h ORDER BY k;
SAVEPOINT a;
FETCH long;
ROLLBACK TO a;
MOVE 4000 long;
FETCH long;
COMMIT;

-- Enough small writes for the transaction to merge them, a third of them rolled back
TRUNCATE h;
DO $$
BEGIN
  FOR i IN 1..600 LOOP
    BEGIN
      INSERT INTO h VALUES (i % 7, i);
      PERFORM 1 / (i % 3);
    EXCEPTION WHEN division_by_zero THEN
    END;
  END LOOP;
END $$;
SELECT count(*), count(*) FILTER (WHERE c % 3 = 0) AS undone FROM h;
SELECT * FROM asof.verify('h');

DROP FOREIGN TABLE h;
