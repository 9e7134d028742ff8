"""A made-up CRM of any size: deals, and the calls, mails and meetings of their accounts."""

from pathlib import Path

import duckdb


def write_crm(folder: Path, rows: int, events: int) -> Path:
    """Gives the configuration. A deal is won more often after recent meetings."""
    accounts, year = max(rows // 5, 1), 365 * 86_400
    start = "timestamp '2024-01-01'"
    duckdb.execute(f"""
        set enable_progress_bar = false;
        create or replace table activities as
        select (hash(i, 1) % {accounts})::bigint as account,
            {start} + to_seconds((hash(hash(i), 2) % {2 * year})::bigint) as happened,
            ['call', 'mail', 'mail', 'meeting'][1 + (hash(hash(i), 3) % 4)::integer] as type,
            (hash(hash(i), 4) % 600) / 10 as minutes
        from range({events}) as _(i);
        create or replace table deals as
        select i, (hash(hash(i), 5) % {accounts})::bigint as account,
            {start} + to_seconds(({year // 2} + hash(hash(i), 6) % {3 * year // 2})::bigint)
                as opened,
            (hash(hash(i), 7) % 1000)::integer as size
        from range({rows}) as _(i);
        copy activities to '{folder}/activities.parquet';
        copy (
            select deals.account, opened, size,
                hash(hash(i), 8) % 1000 < 150 + size / 10 + 150 * least(count(happened), 4) as won
            from deals
            left join (from activities where type = 'meeting') as met on met.account = deals.account
                and happened < opened and happened >= opened - interval 30 day
            group by i, deals.account, opened, size
            order by opened, i
        ) to '{folder}/deals.parquet';
        drop table activities; drop table deals
    """)
    config = folder / "deals.toml"
    config.write_text(
        'data = "deals.parquet"\ntarget = "won"\ntime = "opened"\nignore = ["account"]\n\n'
        '[events.activities]\ndata = "activities.parquet"\non = "account"\ntime = "happened"\n'
    )
    return config
