# Loaded first by every Ruby process of a test run. It measures lines and branches, and records RSpec's and
# minitest's cases. It loads no gem, not even json, since Bundler may need another version of it.
require "coverage"

module MergewardProbe
  FOLDER = ENV.fetch("MERGEWARD_RUBY_RESULTS")
  ROOT = ENV.fetch("MERGEWARD_RUBY_ROOT") + "/"
  ONLY_FILE = File.join(FOLDER, "only")
  # One id for each line, as hexadecimal parts.
  ONLY = File.exist?(ONLY_FILE) && File.read(ONLY_FILE).split("\n").map do |line|
    line.split(",", -1).map { |part| [part].pack("H*").force_encoding("UTF-8") }
  end
  # Taken now, since tests stub File's methods and replace the class itself.
  OPEN = File.method(:open)

  class << self
    attr_accessor :expected, :finished

    def json(value)
      case value
      when Hash then "{#{value.map { |key, each| "#{json(key.to_s)}:#{json(each)}" }.join(',')}}"
      when Array then "[#{value.map { |each| json(each) }.join(',')}]"
      when String
        text = value.dup.force_encoding("UTF-8").scrub
        "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}\""
      when nil then "null"
      else value.to_s
      end
    end

    def append(name, value)
      OPEN.call("#{FOLDER}/#{name}", "ab") { |file| file.write("#{json(value)}\n") }
    end

    def record(id, outcome, seconds, error, file, line)
      message = error && error.message.to_s
      trace = error && [message, *(error.backtrace || []).select { |frame| frame.start_with?(ROOT, ".") }]
      append("cases.jsonl", id: id, outcome: outcome, seconds: seconds, file: file, line: line,
                            message: message, trace: trace && trace.map(&:b).join("\n"))
    end

    # A test may start a test run of its own, whose cases are not the suite's.
    def running_tests
      ENV["MERGEWARD_RUBY_NESTED"] = "1"
    end

    def example_id(example)
      groups = example.example_group.parent_groups.reverse.map(&:description)
      file = File.expand_path(example.metadata[:rerun_file_path]).delete_prefix(ROOT)
      [file, *groups, example.description]
    end

    def write_coverage
      own = Coverage.peek_result.select { |path, _| path.start_with?(ROOT) && File.file?(path) }
      files = own.to_h { |path, counts| [path, without_nocov(path, counts)] }
      append("#{Process.pid}-#{Random.new.rand(1 << 32)}.json", tests: { coverage: files }) if files.any?
    end

    def without_nocov(path, counts)
      skipping = false
      skipped = File.binread(path).lines.map { |line| skipping ^= line.match?(/^\s*#\s*:nocov:/) }
      kept = proc { |place, _| !skipped[place[2] - 1] } # a place is [kind, id, line, ...]
      {
        lines: counts[:lines].zip(skipped).map { |count, skip| count unless skip },
        branches: counts[:branches].select(&kept).transform_values { |ways| ways.select(&kept) }
      }
    end
  end

  # The project's SimpleCov shares our measurement. It may neither end it nor apply its thresholds.
  module SharedCoverage
    def start(*); end

    def result(*)
      if defined?(::SimpleCov)
        %i[minimum_coverage minimum_coverage_by_file].each { |limit| ::SimpleCov.public_send(limit, 0) }
        ::SimpleCov.maximum_coverage_drop(100)
      end
      peek_result
    end
  end

  module RSpecReporter
    OUTCOMES = { passed: "passed", failed: "failed", pending: "skipped" }.freeze

    def start(count, *)
      MergewardProbe.running_tests
      MergewardProbe.expected ||= [Process.pid, count]
      super
    end

    def example_finished(example)
      result = example.execution_result
      MergewardProbe.finished += 1
      MergewardProbe.record(MergewardProbe.example_id(example), OUTCOMES[result.status], result.run_time,
                            result.exception, example.metadata[:absolute_file_path],
                            example.metadata[:line_number])
      super
    end

    def fail_fast_limit_met?
      false
    end
  end

  module RSpecFilter
    # An example without a description gets one only as it runs, so its group stands for it.
    def prune(examples)
      super.select do |example|
        id = MergewardProbe.example_id(example)
        unnamed = example.metadata[:description].to_s.empty?
        ONLY.any? { |wanted| unnamed ? wanted[0..-2] == id[0..-2] : wanted == id }
      end
    end
  end

  module MinitestReporter
    def start
      MergewardProbe.running_tests
      super
    end

    def record(result)
      outcome = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
      group = result.respond_to?(:klass) ? result.klass : result.class.name
      place = result.respond_to?(:source_location) ? result.source_location : []
      MergewardProbe.record([group.to_s, result.name], outcome, result.time, result.failure, *place.values_at(0, 1))
      super
    end
  end

  module MinitestFilter
    def runnable_methods
      super.select { |method| ONLY.include?([name.to_s, method]) }
    end
  end

  self.finished = 0
  Coverage.start(lines: true, branches: true)
  Coverage.singleton_class.prepend(SharedCoverage)

  unless ENV["MERGEWARD_RUBY_NESTED"]
    name_of = Module.instance_method(:name)
    TracePoint.trace(:end) do |point|
      case name_of.bind(point.self).call
      when "RSpec::Core::Reporter" then point.self.prepend(RSpecReporter)
      when "RSpec::Core::FilterManager" then point.self.prepend(RSpecFilter) if ONLY
      when "Minitest::CompositeReporter" then point.self.prepend(MinitestReporter)
      when "Minitest::Test" then point.self.singleton_class.prepend(MinitestFilter) if ONLY
      end
    end
  end

  # The first to be registered runs last, after minitest's, which runs the tests.
  at_exit do
    pid, count = expected
    append("unfinished", count - finished) if pid == Process.pid && finished < count
    write_coverage
  end
end
