# The project: its part, files, properties and messages, and synthesis. vivado.tcl lists the sources that are cited.
namespace eval project {
  variable name {}
  variable folder {}
  variable part {}
  variable files {}
  variable defines {}
  variable board {}
  variable top {}
  variable fatal_messages {}
  variable errors 0

  proc is_zynq_7000 {} { string match xc7z* $project::part }

  # UG835, set_msg_config and get_msg_config. That a raised message stops the command that printed it is not promised,
  # so here it is only counted.
  proc critical_warning {id text} {
    if {$id in $project::fatal_messages} {
      incr project::errors
      puts "ERROR: \[$id\] $text"
    } else {
      puts "CRITICAL WARNING: \[$id\] $text"
    }
  }

  # public: logs have this warning, and the run goes on with an empty memory.
  proc look_for_memory_files {sources} {
    foreach source $sources {
      foreach {- name} [regexp -all -inline {"(\w+\.(?:mem|dat))"} [contents $source]] {
        if {![file isfile $name]} { critical_warning "Synth 8-4445" "could not open \$readmem data file '$name'" }
      }
    }
  }

  # public: logs up to 2025.2 have this error, for ROMs among others. Vivado may take a larger array that it recognises
  # as a RAM, but which those are is not known, so all are refused. Icarus's output declares an array with its bounds:
  #   v0x55d0 .array "rows", 4095 0, 255 0;
  proc check_sizes {elaborated} {
    set declaration {\.array(?:/\w+)? "([^"]+)", (-?\d+) (-?\d+), (-?\d+) (-?\d+);}
    foreach {- name last first high low} [regexp -all -inline $declaration $elaborated] {
      set bits [expr {(abs($last - $first) + 1) * (abs($high - $low) + 1)}]
      if {$bits > 1000000} {
        error "ERROR: \[Synth 8-4556\] size of variable '$name' is too large to handle;\
          the size of the variable is $bits, the limit is 1000000"
      }
    }
  }
}

# UG835. This very rule, for Synth 8-4445, is in public scripts.
command set_msg_config {-id= -new_severity=} {
  if {[dict get $option -new_severity] eq "ERROR"} { lappend project::fatal_messages [dict get $option -id] }
}

# UG835: the count is of this process alone.
command get_msg_config {-count -severity=} {
  need {[dict get $option -severity] eq "ERROR"} "only errors are counted"
  return $project::errors
}

# FINN: create_project NAME FOLDER -part PART.
command create_project -part= {
  lassign $rest project::name project::folder
  set project::part [dict get $option -part]
}

# UG835. The first name is ours; the second is Vivado's, as PYNQ and FINN use it.
command current_project {} { return project }
command current_fileset {} { return sources_1 }

# UG835.
command update_compile_order -fileset= {
  need {[dict get $option -fileset] eq "sources_1"} "there is no such fileset"
}

# UG835 and ADI. Which board files are installed is the test's choice.
command get_board_parts -quiet {
  set found [lsearch -all -inline [setting BOARDS] $rest]
  need {[llength $found] || [dict exists $option -quiet]} "there is no board $rest"
  return $found
}

# UG835.
command add_files -norecurse {
  foreach name [concat {*}$rest] {
    need {[file isfile $name]} "the file $name does not exist"
    lappend project::files $name
  }
}

# FINN: get_files NAME.bd.
command get_files {} {
  need {$rest eq "$design::name.bd"} "there is no file $rest"
  return $rest
}

# UG835. Names of properties are taken in either case: ADI has synth_checkpoint_mode, and FINN SYNTH_CHECKPOINT_MODE.
command set_property -dict= {
  set target [lindex $rest end]
  set properties [expr {[dict exists $option -dict] ? [dict get $option -dict] : [lrange $rest 0 1]}]
  dict for {key value} $properties {
    switch -glob -nocase $target/$key {
      project/board_part {
        # FINN and ADI.
        set project::board [get_board_parts $value]
      }
      sources_1/verilog_define {
        # pavel-demin/red-pitaya-notes, scripts/project.tcl, for this and the next.
        set project::defines $value
      }
      sources_1/top {
        need {[lsearch $project::files */$value.v] >= 0} "no file holds $value"
        set project::top $value
      }
      *.bd/synth_checkpoint_mode {
        # ADI has both values.
        need {$value in {None Hierarchical}} "there is no mode $value"
        set design::checkpoint_mode $value
      }
      */CONFIG.* { design::configure $target [string range $key [string length CONFIG.] end] $value }
      default { need 0 "$target has no property $key" }
    }
  }
}

command get_property {} {
  lassign $rest key object
  switch -glob $object/$key {
    *:part0:*/PART_NAME {
      # public: get_property PART_NAME [get_board_parts ...]. The values are those of the Store.
      return [setting BOARD_PART]
    }
    clk_*/SOURCE_PINS {
      # public: scripts redefine clk_pl_0 on get_pins [get_property SOURCE_PINS ...].
      return [timing::clock_pin]
    }
    *_path/SLACK {
      # ADI, and UG835's example for get_timing_paths.
      return [timing::slack $object]
    }
    default { need 0 "$object has no property $key" }
  }
}

# UG835 and LiteX. Public scripts call it so, inside a project, on a block design's wrapper.
command synth_design {-top= -part= -verilog_define=} {
  need {$design::checkpoint_mode eq "None"} "the block design's cells would be black boxes, with runs of their own"
  need {$design::generated} "the block design's sources are not generated"
  need {[dict get $option -top] eq $project::top} "the top is not the block design's wrapper"
  need {[dict get $option -part] eq $project::part} "the part is not the project's"
  # ours: without the define, the portable models would be built in place of the Xilinx cells.
  need {$project::defines eq "XNORFLOW_XILINX"} "XNORFLOW_XILINX is not defined"

  set sources [lsearch -all -inline -regexp $project::files {\.s?v$}]
  project::look_for_memory_files $sources
  exec iverilog -g2012 -o elaborated.vvp -D$project::defines -l [setting CELLS] -l [setting ULTRASCALE] \
    -s $design::module {*}$sources 2>elaboration.log
  need {![string match "*expects*bits*" [contents elaboration.log]]} [contents elaboration.log]
  project::check_sizes [contents elaborated.vvp]
}

# UG835 and LiteX. What the file holds is ours.
command write_checkpoint -force { save $rest $project::part }
command open_checkpoint {} { set project::part [contents $rest] }
