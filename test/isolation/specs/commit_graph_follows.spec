# A session's cached graph follows what its snapshot sees of other sessions' writes.

setup
{
  DO $$ BEGIN PERFORM asof.create_commit_index('commits'); END $$;
  INSERT INTO commits VALUES ('a', ARRAY[]::bytea[], '2027-01-01'), ('b', ARRAY['a'::bytea], '2027-01-02'),
    ('d', ARRAY['c'::bytea], '2027-01-04'), ('x', ARRAY[]::bytea[], '2027-01-01');
  DELETE FROM commits WHERE id = 'x';
}

teardown { DROP FOREIGN TABLE commits; }

session reader
step ask { SELECT asof.is_ancestor('commits', 'a', 'd'); }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step declare { BEGIN; DECLARE old CURSOR FOR SELECT asof.is_ancestor('commits', 'a', 'd'); }
step fetch { FETCH old; }
step record_other { INSERT INTO commits VALUES ('y', ARRAY[]::bytea[], '2027-01-01'); }
step end { COMMIT; }

session writer
step begin { BEGIN; }
step link { INSERT INTO commits VALUES ('c', ARRAY['b'::bytea], '2027-01-03'); }
step forget { DELETE FROM commits WHERE id = 'b'; }
step skew { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM commits; }
step commit { COMMIT; }

permutation ask begin link ask commit ask begin forget ask commit ask
permutation repeatable ask link ask end ask
permutation link repeatable ask forget ask end ask
permutation declare link ask fetch ask end
permutation begin link declare commit ask fetch end
permutation link declare forget ask fetch ask end
# An answer from the cache still counts as a read.
permutation link ask serializable ask skew forget record_other commit end
