-- Every function, view, server, event trigger and setting explains itself in psql.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'asof_fdw') AND deptype = 'e'
  AND (classid::regclass NOT IN ('pg_class', 'pg_type')
       OR objid IN (SELECT oid FROM pg_class WHERE relkind IN ('v', 'f')))
  AND obj_description(objid, classid::regclass::name) IS NULL
ORDER BY 1;

LOAD 'asof_fdw';
SELECT count(*) > 0 AND bool_and(short_desc <> '') AS described FROM pg_settings WHERE name LIKE 'asof.%';
