# Each of the six operations overlaps each other. The table starts as 10=0 20=0 30=0 40=0, and must
# end as if they had run one after the other.

setup
{
  CREATE FOREIGN TABLE h (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), n int)
    SERVER asof;
  INSERT INTO h VALUES (1, 10, 0), (1, 30, 0);
  INSERT INTO h VALUES (1, 20, 0), (1, 40, 0);
  CREATE PROCEDURE show() LANGUAGE plpgsql AS $$
  DECLARE
    rows text := (SELECT string_agg(cp || '=' || n, ' ' ORDER BY cp) FROM h);
  BEGIN
    PERFORM asof.compact('h');
    ASSERT rows = (SELECT string_agg(cp || '=' || n, ' ' ORDER BY cp) FROM h), 'a merge changed rows';
    ASSERT NOT EXISTS (SELECT FROM asof.verify('h')), 'the storage is unsound';
    RAISE NOTICE '%', rows;
  END $$;
}

teardown { DROP FOREIGN TABLE h; DROP PROCEDURE show; }

session first
setup { BEGIN; }
step insert1 { INSERT INTO h VALUES (1, 15, 0), (1, 45, 0); }
step update1 { UPDATE h SET n = n + 1; }
step delete1 { DELETE FROM h WHERE cp = 20; }
step prune1 { DO $$ BEGIN PERFORM asof.prune('h', 25); END $$; }
step rewind1 { DO $$ BEGIN PERFORM asof.rewind('h', 20); END $$; }
step merge1 { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }
step commit { COMMIT; }

session second
step insert2 { INSERT INTO h VALUES (1, 20, 0), (1, 35, 0) ON CONFLICT DO NOTHING; }
step update2 { UPDATE h SET n = n + 10; }
step delete2 { DELETE FROM h WHERE cp IN (20, 30); }
step prune2 { DO $$ BEGIN PERFORM asof.prune('h', 21); END $$; }
step rewind2 { DO $$ BEGIN PERFORM asof.rewind('h', 24); END $$; }
step merge2 { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }
step show { CALL show(); }

permutation insert1 insert2 commit show
permutation insert1 update2 commit show
permutation insert1 delete2 commit show
permutation insert1 prune2 commit show
permutation insert1 rewind2 commit show
permutation insert1 merge2 commit show

permutation update1 insert2 commit show
permutation update1 update2 commit show
permutation update1 delete2 commit show
permutation update1 prune2 commit show
permutation update1 rewind2 commit show
permutation update1 merge2 commit show

permutation delete1 insert2 commit show
permutation delete1 update2 commit show
permutation delete1 delete2 commit show
permutation delete1 prune2 commit show
permutation delete1 rewind2 commit show
permutation delete1 merge2 commit show

permutation prune1 insert2 commit show
permutation prune1 update2 commit show
permutation prune1 delete2 commit show
permutation prune1 prune2 commit show
permutation prune1 rewind2 commit show
permutation prune1 merge2 commit show

permutation rewind1 insert2 commit show
permutation rewind1 update2 commit show
permutation rewind1 delete2 commit show
permutation rewind1 prune2 commit show
permutation rewind1 rewind2 commit show
permutation rewind1 merge2 commit show

permutation merge1 insert2 commit show
permutation merge1 update2 commit show
permutation merge1 delete2 commit show
permutation merge1 prune2 commit show
permutation merge1 rewind2 commit show
permutation merge1 merge2 commit show
