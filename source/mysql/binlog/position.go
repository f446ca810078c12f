package binlog

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// Position is a point between two transactions.
type Position struct {
	File string `json:"file"`
	Pos  uint64 `json:"pos"`
	// GTIDs is the set of all transactions before the position. It is empty if the server has no GTIDs.
	GTIDs string `json:"gtids,omitempty"`
	// Server is the ID of the server that has File. It is empty if that is not known, or if only the GTIDs are valid.
	Server string `json:"server,omitempty"`
	// FileCreatedAt is when File was begun, or 0 if that is not known. A server that is reset or restored gives a file's name to another.
	FileCreatedAt uint32 `json:"born,omitempty"`
}

func (p Position) String() string { return p.File + ":" + strconv.FormatUint(p.Pos, 10) }

// LSN returns a number that orders the positions of one server.
func (p Position) LSN() uint64 { return fileLSN(p.File) | p.Pos }

func fileLSN(file string) uint64 {
	number, _ := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 23)
	return number << 40
}

func (s *Server) parseGTIDs(text string) (mysql.GTIDSet, error) {
	set, err := mysql.ParseGTIDSet(s.Connector(), text)
	if err != nil {
		return nil, Gap("the position's GTIDs %.200q are not those of a server like this one", text)
	}
	return set, nil
}

// Precedes reports whether a position is no later than another, which may be on another server.
func (s *Server) Precedes(p, other Position) bool {
	ours, err := s.parseGTIDs(p.GTIDs)
	theirs, otherErr := s.parseGTIDs(other.GTIDs)
	if p.GTIDs == "" || other.GTIDs == "" || err != nil || otherErr != nil || ours.Equal(theirs) {
		return p.LSN() <= other.LSN() || (p.Server != other.Server && p.Server != "" && other.Server != "" && p.GTIDs != "")
	}
	return theirs.Contain(ours)
}

// status returns the file, the position, the two filters of databases, and on MySQL the GTIDs.
func (s *Server) status(ctx context.Context) ([]string, error) {
	query := "SHOW BINARY LOG STATUS"
	if s.MariaDB || strings.HasPrefix(s.Version(), "8.0.") || strings.HasPrefix(s.Version(), "8.1.") {
		query = "SHOW MASTER STATUS"
	}
	switch rows, err := s.Query(ctx, query); {
	case isDenied(err):
		return nil, s.Grant("see where the binlog ends", "REPLICATION CLIENT", "*.*")
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, check.Errorf("the server writes no binlog").WithFix("start it with log_bin")
	default:
		return rows[0], nil
	}
}

// End returns where the binlog ends. Its GTIDs are to be trusted only on MySQL, while nothing commits.
func (s *Server) End(ctx context.Context) (Position, error) {
	status, err := s.status(ctx)
	if err != nil {
		return Position{}, err
	}
	p := Position{File: status[0], Server: s.ID}
	if !s.MariaDB && s.HasGTIDs() {
		p.GTIDs = strings.ReplaceAll(status[4], "\n", "")
	}
	p.Pos, err = strconv.ParseUint(status[1], 10, 64)
	return p, err
}

// WithFileTime returns a position of this server with its FileCreatedAt.
func (s *Server) WithFileTime(ctx context.Context, p Position) (Position, error) {
	if p.FileCreatedAt != 0 {
		return p, nil
	}
	stream, err := s.Follow(ctx, p, StreamOptions{})
	if err != nil {
		return p, err
	}
	defer stream.Close()
	if first := stream.Position(); first.File == p.File {
		p.FileCreatedAt = first.FileCreatedAt
	}
	return p, nil
}

// Unread returns the bytes of binlog after a position. It reports false if the position's file has been purged.
func (s *Server) Unread(ctx context.Context, p Position) (bytes uint64, kept bool, err error) {
	files, err := s.Query(ctx, "SHOW BINARY LOGS")
	if isDenied(err) {
		err = s.Grant("list the binlog's files", "REPLICATION CLIENT", "*.*")
	}
	first := slices.IndexFunc(files, func(file []string) bool { return file[0] == p.File })
	if first < 0 {
		return 0, false, err
	}
	for _, file := range files[first:] {
		size, _ := strconv.ParseUint(file[1], 10, 64)
		bytes += size
	}
	return bytes - min(bytes, p.Pos), true, nil
}

const retentionHint = "to keep it longer, raise binlog_expire_logs_seconds, or on RDS binlog retention hours"

// byGTID reports whether to resume from a position's GTIDs, and not from its file and offset. It returns a Gap if
// neither is possible.
func (s *Server) byGTID(ctx context.Context, from Position) (bool, error) {
	_, kept, err := s.Unread(ctx, from)
	switch {
	case err != nil:
		return false, err
	case from.GTIDs != "" && s.HasGTIDs() && from.Server != s.ID:
		// On the position's own server the GTIDs prove nothing, since a restored server gives them out again.
		return true, s.checkGTIDs(ctx, from.GTIDs)
	case from.Server != "" && from.Server != s.ID:
		return false, Gap("the position is one of server %s, and this is %s (a position is valid on another server only with gtid_mode=ON)", from.Server, s.ID)
	case !kept:
		return false, Gap("the server no longer has the file %s, as after a restore, a reset or a purge (%s)", from.File, retentionHint)
	default:
		return false, nil
	}
}

func (s *Server) checkGTIDs(ctx context.Context, text string) error {
	query := "SELECT @@global.gtid_executed, @@global.gtid_purged"
	if s.MariaDB { // MariaDB itself rejects GTIDs that it has purged.
		query = "SELECT @@global.gtid_binlog_pos, ''"
	}
	rows, err := s.Query(ctx, query)
	if err != nil {
		return err
	}
	var sets [3]mysql.GTIDSet
	for i, text := range append(rows[0], text) {
		if sets[i], err = s.parseGTIDs(strings.ReplaceAll(text, "\n", "")); err != nil {
			return err
		}
	}
	switch executed, purged, read := sets[0], sets[1], sets[2]; {
	case !executed.Contain(read):
		return Gap("the server lacks transactions that have been read, as does another one, a restored one or a replica that is behind: it has %.200s, not all of %.200s", executed, read)
	case !read.Contain(purged):
		return Gap("the server has purged transactions that have not been read (%s)", retentionHint)
	default:
		return nil
	}
}

// explainDump adds the fix to the error with which a server ends a replication stream.
func (s *Server) explainDump(ctx context.Context, err error) error {
	switch {
	case isDenied(err):
		return s.Grant("read the binlog", "REPLICATION SLAVE", "*.*")
	case hasCode(err, codeSameServerID) || strings.Contains(err.Error(), "same server_"):
		return check.Errorf("another reader of the binlog has the same server id: %w", err).WithFix("give each its own database.server.id")
	case hasCode(err, mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG):
		return Gap("the server cannot give its binlog from the position, as after a restore or a purge (%s): %s", retentionHint, strings.TrimSuffix(err.Error(), "."))
	default:
		return classify(ctx, err)
	}
}
