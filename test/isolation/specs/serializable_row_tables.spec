# Write skew through an object catalog, a commit index and a job. Each of a's reads misses b's write,
# and b's read misses a's, so no serial order explains both commits.

setup
{
  CREATE TABLE notes (n integer);
  DO $$ BEGIN
    PERFORM asof.create_object_catalog('objects'), asof.create_commit_index('commits'),
            asof.new_job('j', '1', 'db', 'slot', 'publication');
    PERFORM asof.insert_object('objects', 1, ARRAY[(1, 1, 1, 1, 0, 0, 0)::asof.footer_entry]);
  END $$;
}

teardown { DROP FOREIGN TABLE objects, commits; DROP TABLE notes; DELETE FROM asof.jobs; }

session a
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step boundary { SELECT asof.reclaim_boundary('objects', 0); }
step contains { SELECT asof.contains_object('objects', 2); }
step scan { SELECT count(*) FROM objects WHERE live; }
step clock { SELECT asof.checkpoint_at('commits', 'infinity'); }
step applied { SELECT asof.already_applied('j', '0/10'); }
step a_write { INSERT INTO notes VALUES (1); }
teardown { COMMIT; }

session b
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM FROM notes; END $$; }
step obsolete { DO $$ BEGIN PERFORM asof.obsolete('objects', 1, 1); END $$; COMMIT; }
step insert { DO $$ BEGIN PERFORM asof.insert_object('objects', 2, ARRAY[]::asof.footer_entry[]); END $$; COMMIT; }
step record { INSERT INTO commits VALUES ('a', ARRAY[]::bytea[], now(), 1); COMMIT; }
step apply { DO $$ BEGIN PERFORM asof.record_commit('j', '0/10', '0/20', 1, now()); END $$; COMMIT; }

permutation boundary obsolete a_write
permutation scan obsolete a_write
permutation contains insert a_write
permutation clock record a_write
permutation applied apply a_write
