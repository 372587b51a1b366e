package com.example.shop;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Repository;

@Repository
public class Orders {
    private final JdbcTemplate jdbc;
    private final DataSource pool;

    public Orders(JdbcTemplate jdbc, DataSource pool) {
        this.jdbc = jdbc;
        this.pool = pool;
        jdbc.execute("create table items(id int primary key, owner int, price int)");
        jdbc.execute("insert into items select x, case when x <= 3000 then 0 else 1 end, x from system_range(1, 3005)");
        jdbc.execute("create index on items(owner)");
    }

    /** One query for the items, and one more for each. Owner 0 has 3,000 and owner 1 has five. */
    public long total(int owner) {
        long sum = 0;
        for (int item : jdbc.queryForList("select id from items where owner = ?", Integer.class, owner)) {
            sum += jdbc.queryForObject("select sum(price) from items where id between ? and ?", Integer.class, item - 600, item);
        }
        return sum;
    }

    public int count() {
        return jdbc.queryForObject("select count(*) from items", Integer.class);
    }

    /** Keeps a connection for longer than it needs to. */
    public void export() throws SQLException {
        try (Connection connection = pool.getConnection()) {
            connection.isValid(1);
            Shop.pause(300);
        }
    }
}
