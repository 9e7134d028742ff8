{# One row for each record below the header, as text. Nothing is guessed: a ragged file fails. #}
select * from read_csv(
    {{ pattern | literal }},
    columns = { {% for column in columns %}{{ column }}: 'varchar', {% endfor %} },
    auto_detect = false, header = true, hive_partitioning = false, strict_mode = true,
    delim = {{ delimiter | literal }}, quote = '"', escape = '"',
    compression = {{ compression | literal }}, max_line_size = {{ max_line }}
)
