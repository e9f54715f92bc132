package database

import (
	"context"
	"database/sql/driver"
	"errors"
)

// maxIdleStatements bounds the prepared statements that one connection keeps.
const maxIdleStatements = 128

// sqliteConn is what database/sql uses of an SQLite connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

// statement is a prepared SQLite statement.
type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// reusingConnector makes connections that reuse prepared statements, as pgx does
// by itself. Otherwise SQLite spends half its time parsing the same few queries.
type reusingConnector struct{ driver.Connector }

func (c reusingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &reusingConn{sqliteConn: inner.(sqliteConn), idle: map[string]statement{}}, nil
}

// reusingConn needs no lock: database/sql makes one call at a time on a
// connection and its statements. As it cannot run a query directly,
// database/sql prepares each one, and closes the statement after its rows.
type reusingConn struct {
	sqliteConn
	idle map[string]statement // by query; a statement in use is absent
}

func (c *reusingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	stmt, ok := c.idle[query]
	if ok {
		delete(c.idle, query)
	} else {
		prepared, err := c.sqliteConn.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		stmt = prepared.(statement)
	}
	return borrowed{stmt, c, query}, nil
}

// keep makes stmt idle, unless a twin is. When there is no room, any other goes.
func (c *reusingConn) keep(query string, stmt statement) error {
	if _, twin := c.idle[query]; twin {
		return stmt.Close()
	}
	var err error
	if len(c.idle) == maxIdleStatements {
		for other, evicted := range c.idle {
			delete(c.idle, other)
			err = evicted.Close()
			break
		}
	}
	c.idle[query] = stmt
	return err
}

func (c *reusingConn) Close() error {
	var errs []error
	for _, stmt := range c.idle {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, c.sqliteConn.Close())...)
}

// borrowed is a statement that goes back to its connection when closed.
type borrowed struct {
	statement
	conn  *reusingConn
	query string
}

func (b borrowed) Close() error { return b.conn.keep(b.query, b.statement) }
