-- The rival for reads. Its heap, in checkpoint order, is also the source of every other table.
SET maintenance_work_mem = '1GB';

-- The databases' own collation is "C" too; this keeps the key so if that ever changes.
SELECT string_agg(format('%I%s', name, CASE WHEN name = 'id' AND type = 'text'::regtype
                                            THEN ' COLLATE "C"' END), ', ' ORDER BY place)
         AS collated,
       string_agg(quote_ident(name), ', ' ORDER BY place)
         FILTER (WHERE name NOT IN ('id', 'checkpoint', 'version')) AS payload,
       bool_or(name = 'version') AS versioned
FROM pg_proc, unnest(proargnames, proallargtypes) WITH ORDINALITY a (name, type, place)
WHERE oid = 'generate'::regproc AND place > pronargs \gset

CREATE TABLE rival.history WITH (autovacuum_enabled = off)
  AS SELECT :collated FROM generate(0, :rows - 1);
VACUUM (FREEZE, ANALYZE) rival.history;

\if :versioned
  CREATE INDEX ON rival.history (id, checkpoint DESC, version DESC) INCLUDE (:payload);
  -- Two of the loaders seek by version.
  CREATE INDEX ON rival.history (id, version DESC) INCLUDE (checkpoint, :payload);
\else
  CREATE INDEX ON rival.history (id, checkpoint DESC) INCLUDE (:payload);
\endif
CREATE INDEX ON rival.history (checkpoint);
