-- Every cell as text. A short row is padded, and one that cannot be read goes to `reject_errors`.
-- Only the serial reader takes short rows and cells of several lines together.
CREATE TABLE cells AS
FROM read_csv($path, columns = $columns, delim = $separator, parallel = false, auto_detect = false, header = false,
              quote = '"', escape = '"', null_padding = true, store_rejects = true, max_line_size = 4200000)
