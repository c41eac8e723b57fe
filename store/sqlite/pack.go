package sqlite

import (
	"encoding/binary"
)

// A pack holds several rows of logs in one value. Each is its position and its
// length, as varints, and then its bytes.

func appendPacked(pack []byte, position int64, row []byte) []byte {
	pack = binary.AppendUvarint(pack, uint64(position))
	return append(binary.AppendUvarint(pack, uint64(len(row))), row...)
}

// unpack calls visit for each row of a pack. The rows point into it.
func unpack(pack []byte, visit func(position int64, row []byte)) error {
	for len(pack) > 0 {
		position, n := binary.Uvarint(pack)
		length, m := binary.Uvarint(pack[max(n, 0):])
		if n <= 0 || m <= 0 || length > uint64(len(pack)-n-m) {
			return errBadPack
		}
		pack = pack[n+m:]
		visit(int64(position), pack[:length:length])
		pack = pack[length:]
	}
	return nil
}
