package neon

// Times runs body as many times as count says, which must be positive. It leaves count as it is.
func Times(name string, count any, body func()) {
	left := Copy(count)
	loop(name, func() {
		body()
		Emit("SUBS $1, %v", left)
		Emit("BNE %s", name)
	})
}

// Repeat runs body for as long as count, which it lowers by step each time, is at least step.
func Repeat(name string, count R, step int, body func()) {
	Emit("CMP $%d, %v", step, count)
	Emit("BLT %s_done", name)
	loop(name, func() {
		body()
		Emit("SUB $%d, %v", step, count)
		Emit("CMP $%d, %v", step, count)
		Emit("BGE %s", name)
	})
	Label(name + "_done")
}

func loop(name string, body func()) {
	first := len(current.lines)
	Label(name)
	body()
	current.loops = append(current.loops, span{first, len(current.lines) - 1})
}
