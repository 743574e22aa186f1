-- Every cell as text. A short row is padded, and one that cannot be read goes to `reject_errors`.
CREATE OR REPLACE TEMP TABLE cells AS
FROM read_csv($path, columns = $columns, delim = $separator, parallel = $parallel, auto_detect = false, header = false,
              quote = '"', escape = '"', null_padding = true, store_rejects = true, max_line_size = 4200000)
