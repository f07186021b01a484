-- Every function and view explains itself in psql.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM pg_depend
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'asof_fdw') AND deptype = 'e'
  AND (classid = 'pg_proc'::regclass
       OR objid IN (SELECT oid FROM pg_class WHERE relkind IN ('v', 'f')))
  AND obj_description(objid, classid::regclass::name) IS NULL
ORDER BY 1;
