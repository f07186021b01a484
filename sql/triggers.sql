CREATE FOREIGN TABLE h (k int OPTIONS (role 'key'), c int OPTIONS (role 'checkpoint'),
  valid int4range OPTIONS (role 'valid')) SERVER asof;

CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % %: % rows', TG_WHEN, TG_LEVEL, NEW, (SELECT count(*) FROM h);
  RETURN NEW;
END $$;
CREATE TRIGGER before_row BEFORE INSERT ON h FOR EACH ROW EXECUTE FUNCTION report();
CREATE TRIGGER after_row AFTER INSERT ON h FOR EACH ROW EXECUTE FUNCTION report();
CREATE TRIGGER after_all AFTER INSERT ON h EXECUTE FUNCTION report();

-- A trigger sees the rows that its statement has written so far.
INSERT INTO h VALUES (1, 2), (1, 1);
COPY h (k, c) FROM stdin;
2	2
2	1
\.
DROP TRIGGER after_row ON h;
DROP TRIGGER after_all ON h;
TRUNCATE h;

-- Rolling back the block that read them does not lose them.
CREATE OR REPLACE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  BEGIN
    RAISE NOTICE '% rows', (SELECT count(*) FROM h);
    RAISE division_by_zero;
  EXCEPTION WHEN division_by_zero THEN
  END;
  RETURN NEW;
END $$;
INSERT INTO h VALUES (1, 1), (1, 2), (1, 3);
COPY h (k, c) FROM stdin;
2	1
2	2
\.
SELECT * FROM h ORDER BY k, c;
-- Nor does it hide a duplicate among them.
\set SHOW_CONTEXT never
INSERT INTO h VALUES (1, 1), (3, 1);
INSERT INTO h VALUES (3, 1), (3, 1);
\set SHOW_CONTEXT errors
SELECT count(*) FROM h;
TRUNCATE h;

-- A trigger may skip rows, and write rows of its own, which only their own block takes back.
CREATE OR REPLACE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.k < 10 THEN
    INSERT INTO h VALUES (NEW.k + 10, NEW.c);
    BEGIN
      INSERT INTO h VALUES (NEW.k + 20, NEW.c);
      RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
  END IF;
  RETURN CASE WHEN NEW.k <> 2 THEN NEW END;
END $$;
INSERT INTO h VALUES (1, 1), (2, 1), (3, 1);
SELECT k FROM h ORDER BY k;
SELECT * FROM asof.verify('h');

DROP FOREIGN TABLE h;
DROP FUNCTION report;
