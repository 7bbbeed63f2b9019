-- A table c, with its row t of the catalog if it has one.
json_build_object(
  'name', c.relname, 'id', t.id, 'spec', t.spec, 'layout', t.layout,
  'last_receipt', (SELECT max(number) FROM receipts WHERE type_id = t.id),
  'has_rules', c.relkind = 'p' OR c.relhastriggers OR c.relhasrules OR c.relrowsecurity
    OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion) AND NOT indisprimary)
    OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c' AND conname NOT LIKE 'geoingest%'),
  'has_children', c.relhassubclass AND (c.relkind <> 'p'
    OR NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND indnkeyatts = 1)),
  'is_owned', pg_has_role(c.relowner, 'USAGE'),
  'key', (
    SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = c.oid AND indisprimary AND indnkeyatts = 1
      AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)
  ),
  'columns', (
    SELECT json_agg(json_build_object(
      'name', attname,
      'declared', format_type(atttypid, atttypmod),
      'base', coalesce(
        (SELECT format_type(typbasetype, typtypmod) FROM pg_type WHERE oid = atttypid AND typtype = 'd'),
        format_type(atttypid, atttypmod)
      ),
      'is_required', attnotnull,
      'is_generated', attidentity <> '' OR attgenerated <> '',
      'fallback', CASE WHEN attnotnull AND atthasdef THEN
        (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = attnum)
      END
    ) ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  )
)
